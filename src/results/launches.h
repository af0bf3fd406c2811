#pragma once

#include "results/results.h"

namespace gpuexp::results {

std::size_t launches_of(const Row& row);

// If a row has many launches, keeps only each kernel's largest, and counts the rest in `repeats`.
void fold_launches(Row& row);

}  // namespace gpuexp::results
