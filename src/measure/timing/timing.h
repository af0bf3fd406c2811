// Times the variants of a point, each in the way that answers its cache mode's question.
#pragma once

#include "measure/runner.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

// A loop that takes the GPU to its power limit is timed in stretches, and all else on a rested GPU.
// Fills in the report's samples, energy, clocks and error rate, and takes the variants that were
// dropped out of `active`.
void time_variants(Runner& runner, ActiveVariants& active, TrialReport& report);

}  // namespace gpuexp::measure
