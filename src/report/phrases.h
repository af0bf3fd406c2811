// Puts verdicts and names into words, for every output format. The user's text is not escaped.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/judge.h"

namespace gpuexp::report {

inline constexpr auto cpu_caveat =
    "These are CPU times, which tell nothing of a GPU: the run only checks the variants.";

// Returns "12.8x faster (12.7 to 12.9)", "same (within 1%)" or "unclear (0.98x to 1.04x as fast)".
std::string describe(const stats::Contrast& contrast);

// Returns text such as "12.8x faster", "same ±1%" or "unclear".
std::string describe_briefly(const stats::Contrast& contrast);

// Returns text such as "2 skipped and 1 wrong".
std::string describe(const std::map<Status, std::size_t>& counts);

// Returns "baseline", the name of the row's verdict, or "".
std::string_view verdict_word(const results::RowJudgement& row);

// Returns the GPU's name, or "CPU".
std::string device_title(const DeviceInfo& device);

// Returns "a", "a and b" or "a, b and c". A longer list has `max_names` names "and 5 more".
std::string listed(std::vector<std::string> names, std::size_t max_names = 4);

// Returns a short title for a default counter, such as "DRAM B read". Others keep their names.
std::string counter_title(const std::string& metric);

}  // namespace gpuexp::report
