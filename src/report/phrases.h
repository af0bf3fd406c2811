// Judgements in words, in any format. Users' text in them is not escaped.
#pragma once

#include <string>
#include <vector>

#include "results/judge.h"

namespace gpuexp::report {

inline constexpr auto cpu_caveat =
    "These are CPU times, which tell nothing of a GPU: the run only checks the variants.";

// "12.8x faster (12.7 to 12.9)", "same (within 1%)", "unclear (0.98x to 1.04x as fast)".
std::string describe(const stats::Contrast& contrast);

// "12.8x faster", "same ±1%", "unclear".
std::string describe_briefly(const stats::Contrast& contrast);

// "baseline", one of stats::Verdict's names, or "".
std::string_view verdict_word(const results::RowJudgement& row);

// "NVIDIA H100 80GB HBM3", or "CPU".
std::string device_title(const DeviceInfo& device);

// "a", "a and b", "a, b and c", or the first `most` "and 5 more".
std::string listed(std::vector<std::string> names, std::size_t most = 4);

// A short name for one of the default counters ("DRAM read"); any other keeps its own.
std::string counter_title(const std::string& metric);

}  // namespace gpuexp::report
