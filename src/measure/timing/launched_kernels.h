// Finds out which kernels host code launches, which only running it can show.
#pragma once

#include "measure/runner.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

// Sets `kernels`, with the compiler's facts for those that gpuexp compiled, and `launches_hash`.
// The runnable's graph must hold one run, and have run.
void read_launched_kernels(Runner& runner, const Runnable& runnable, Measurements& measured);

}  // namespace gpuexp::measure
