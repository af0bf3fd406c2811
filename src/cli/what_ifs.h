#pragma once

#include "cli/measuring.h"

namespace gpuexp::cli {

// Adds the what-ifs to a point's result, if the run asks for them.
void add_what_ifs(const Measuring& run, const plan::Point& planned, results::Point& result);

}  // namespace gpuexp::cli
