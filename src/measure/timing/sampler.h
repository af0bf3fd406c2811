#pragma once

#include "measure/runner.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

// Warms the active variants up, then times them in rounds as the task's Sampling says. Each round
// runs every variant once, in a fresh order, so that drift and other processes hit all alike. Fills
// in the report's samples, clocks and error rate, and takes the dropped variants out of `active`.
//
// Runs are queued in batches. After a crash in such a batch, each run is waited for and its guard
// zones are checked instead, which is slower but shows the culprit.
void sample(Runner& runner, ActiveVariants& active, TrialReport& report);

}  // namespace gpuexp::measure
