#pragma once

#include "measure/runner.h"
#include "results/results.h"

namespace gpuexp::measure {

// Computes the figures from the buffers as they are now. A figure with no finite value is NaN.
results::Figures compute_figures(Runner& runner, std::span<const Show> shows,
                                 const OwnBuffers& own);

}  // namespace gpuexp::measure
