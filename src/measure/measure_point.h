#pragma once

#include <string>
#include <vector>

#include "compile/modules.h"
#include "device/device.h"
#include "measure/watch.h"
#include "results/results.h"

namespace gpuexp::measure {

// One attempt at one point.
struct Task {
  std::size_t index = 0;  // in the plan
  Failures failures;
};

struct Counters {
  std::vector<std::string> metrics;  // none: do not count
  std::string denied;                // why they cannot be read, if so
};

// Checks every variant, times the right ones against each other, and checks them again. A crash
// or a stray write passes on as device::Crash or StrayWrite; `watch` has been told whose it is.
results::Point measure_point(device::Device& device, const plan::Point& point,
                             const compile::Modules& modules, const Task& task,
                             const Counters& counters, const Watch& watch);

}  // namespace gpuexp::measure
