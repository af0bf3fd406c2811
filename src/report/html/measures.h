// The quantities that can be plotted, and the choice of variants to plot.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/axes.h"
#include "report/html/charts.h"
#include "results/findings.h"

namespace gpuexp::report {

struct Measure {
  std::string name;  // the suffix of the plot's file name
  Frame frame;
  std::function<std::optional<stats::Estimate>(const results::RowJudgement&)> of;
  std::function<std::string(const results::RowJudgement&)> in_words;  // needs a value from `of`
};

// Returns the time and, if some row has them, the speed-up and one rate. Untimed runs have none.
std::vector<Measure> measures_of(const results::Findings& findings, const Axes& axes,
                                 const DeviceInfo& device);

// Returns up to `max_variants` timed variants, in the file's order: the baseline, and those that
// come nearest to the fastest at some point.
std::vector<std::string> leading_variants(const results::Findings& findings, const Axes& axes,
                                          std::size_t max_variants);

}  // namespace gpuexp::report
