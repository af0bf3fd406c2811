// Explains a verdict by what differs most between two variants. No rule is specific to a kernel.
#pragma once

#include <string>
#include <vector>

#include "results/findings.h"

namespace gpuexp::report {

// Returns up to three lines on `row` against `baseline`, the largest difference first, such as "31
// bank conflicts per shared store, against 0". Only large differences that agree with the verdict
// count. Rows without samples, as in `explain`, get the differences in either direction.
std::vector<std::string> evidence(const results::Point& point, const results::Judgement& judgement,
                                  std::size_t row, std::size_t baseline);

// Returns the differences in either direction between two rows that were not timed.
std::vector<std::string> evidence(const results::Row& row, const results::Row& baseline);

// Returns the evidence for the fastest row against the runner-up, unless one is the other's
// baseline.
std::vector<std::string> evidence_against_runner_up(const results::JudgedPoint& at);

// Returns its heading: "tuned is 1.20x faster (1.19 to 1.21) than the runner-up, tiled".
std::string describe_runner_up(const results::JudgedPoint& at);

}  // namespace gpuexp::report
