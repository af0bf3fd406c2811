// Static instruction counts over all of a row's kernels.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "results/results.h"

namespace gpuexp::results {

using Instructions = std::map<std::string, int>;  // as in CodeFacts

// A kernel counts once, however often it is launched. Returns nullopt if any kernel is unknown.
std::optional<Instructions> instructions_of(const Row& row);

// Returns the unit that does the row's FLOPs, as DeviceInfo names it, preferring the tensor cores.
// Returns "" if the code is unknown or has several types, since it does not show which runs most.
std::string unit_in_use(const Row& row);

}  // namespace gpuexp::results
