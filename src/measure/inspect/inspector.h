// Runs the instrumented variants, which are never timed, for `--inspect` and `--what-if`.
#pragma once

#include "measure/check/examination.h"

namespace gpuexp::measure {

// Call this between the examination's first check and its later ones. It gives the origin of each
// instrumented variant its counts, and observes any out-of-bounds access or race. For an origin
// that has failed already, it only looks for the line of such an access.
void inspect(Runner& runner, Examination& examination, const Evidence& evidence,
             std::span<Measurements> measurements);

// Runs each instrumented variant once, with no check, and gives it its `counted_run`.
void count_each(Runner& runner, Examination& examination, std::span<Measurements> measurements);

}  // namespace gpuexp::measure
