#pragma once

#include <functional>
#include <string>
#include <vector>

#include "device/select.h"
#include "measure/channel.h"
#include "plan/plan.h"

namespace gpuexp::measure {

// What a worker inherits when it is forked. Planning is pure, so it makes the plan for itself.
struct Job {
  device::Choice devices;
  std::function<plan::Plan(const DeviceInfo&)> plan;
  std::vector<std::string> metrics;
};

// Opens the job's device number `slot`, and measures points as told, until the supervisor goes or
// something fails.
void serve(const Job& job, std::size_t slot, const Channel& supervisor);

}  // namespace gpuexp::measure
