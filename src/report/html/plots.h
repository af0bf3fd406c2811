#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/axes.h"
#include "results/findings.h"

namespace gpuexp::report {

// A file name without a folder, like "bank_conflicts-time.svg", and a standalone SVG.
using Plot = std::pair<std::string, std::string>;

// Returns every plot of the HTML page. The file names are unique.
std::vector<Plot> plots(const results::Results& results);

// Returns one experiment's plots: time, rate, speed-up, ranking, error and samples, where it has
// data.
std::vector<Plot> plots(const results::Findings& findings, const Axes& axes,
                        const DeviceInfo& device);

}  // namespace gpuexp::report
