#pragma once

#include <string>

#include "results/results.h"

namespace gpuexp::report {

// The report for a terminal, within 100 columns.
std::string table(const results::Results& results, bool colour);

}  // namespace gpuexp::report
