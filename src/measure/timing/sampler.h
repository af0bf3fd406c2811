// Decides how many rounds the variants get, as the task's Sampling says.
#pragma once

#include "measure/timing/rounds.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

// Warms the variants up, and runs their rounds. The report gets the error rate, and which variants
// were dropped.
void sample(Runner& runner, const Sampling& sampling, Rounds& rounds,
            std::vector<Runnable*> variants, TrialReport& report);

}  // namespace gpuexp::measure
