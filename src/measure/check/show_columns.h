#pragma once

#include "measure/runner.h"
#include "results/results.h"

namespace gpuexp::measure {

// The point's `show` columns, from the buffers as they are now. One with no finite value is NaN.
results::Figures work_out_shows(Runner& runner);

}  // namespace gpuexp::measure
