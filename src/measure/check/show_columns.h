#pragma once

#include "measure/runner.h"
#include "results/results.h"

namespace gpuexp::measure {

// Computes the `show` columns from the buffers as they are now. A column with no finite value is
// NaN.
results::Figures compute_show_columns(Runner& runner, const OwnBuffers& own);

}  // namespace gpuexp::measure
