// The kernels of a row, where they are known only from what ran.
#pragma once

#include "measure/runner.h"

namespace gpuexp::measure {

// Gives the row of a variant with host code its kernels, with the compiler's facts for those that
// it compiled. The runnable's bracket must hold one run, and have run.
void read_kernels(Runner& runner, const Runnable& runnable, results::Row& row);

}  // namespace gpuexp::measure
