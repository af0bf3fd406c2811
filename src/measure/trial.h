// One attempt to check and time a task.
#pragma once

#include "backend/device.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

struct Counters {
  std::vector<std::string> metrics;  // empty if no counters are wanted
  std::string denied;                // why the counters cannot be read, or empty
};

// Checks every variant, times the right ones against each other, and checks them again, also at
// `check_at`. A crash or an out-of-bounds write throws backend::Crash or OutOfBoundsWrite, after
// `announce` has been told whose code is running.
//
// `crashes` are those of the earlier attempts, whose culprits are left out. After a crash among
// several variants, the variants run one at a time, so that the culprit shows. If a variant could
// not be captured into a graph, it stays in, and all variants are timed directly.
TrialReport run_trial(backend::Device& device, const Task& task, const Evidence& crashes,
                      const Counters& counters, const Announce& announce);

}  // namespace gpuexp::measure
