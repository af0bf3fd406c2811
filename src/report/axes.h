// Finds which parameters an experiment sweeps, and describes what changes along them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "results/findings.h"

namespace gpuexp::report {

// The points that differ only in Axes::along and in what follows from it.
struct Series {
  Params fixed;                     // the values of the other axes
  std::vector<std::size_t> points;  // indices in Findings::points, sorted if `along` is numeric
};

struct Axes {
  Params constants;                  // the same at every point
  std::vector<std::string> varying;  // all other parameters
  std::vector<std::string> names;    // the varying parameters that are swept independently
  std::string along;                 // the axis to plot against; empty for a single point
  std::vector<Series> series;
  std::vector<std::string> variants;  // the name of every row, in order
  std::set<std::string> baselines;    // the rows that other rows are compared with
};

Axes axes_of(const results::Findings& findings);

// Returns null if there is no such parameter.
const Value* value_of(const Params& params, const std::string& name);

// Returns the row's median time, or infinity if the row was not timed.
double median_ns(const results::JudgedPoint& at, std::size_t row);

// Returns the parameter's value as a table shows it, such as "2^20", or "-" if the point lacks it.
std::string text_of(const results::Point& point, const std::string& name);

// Returns the point's swept values, such as "T = int, n = 2^20", or "" if nothing is swept.
std::string describe_point(const Axes& axes, const results::Point& point);

// Describes some of Findings::points briefly: "every point", "n = 2^10 to 2^16 and 2^20".
std::string describe_points(const results::Findings& findings, const Axes& axes,
                            const std::vector<std::size_t>& points);

// Returns a sentence that names the best variant of one point, or "" if there is no contest.
std::string winner(const results::JudgedPoint& judged);

// Says which variant wins and where that changes, in a sentence for each series or one for all.
std::vector<std::string> winners(const results::Findings& findings, const Axes& axes);

// Returns one or two indices in Findings::points to show evidence for: where a variant gains most
// on its baseline, where one loses most, or else the slowest tie. Without verdicts there are none.
std::vector<std::size_t> key_points(const results::Findings& findings);

// Explains a claim's result: "same, within 1%", "holds at n = 2^20; fails at n = 2^26".
std::string explain_claim(const results::ClaimFindings& claim, const results::Findings& findings,
                          const Axes& axes);

}  // namespace gpuexp::report
