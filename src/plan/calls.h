#pragma once

#include <string>
#include <vector>

#include "plan/context.h"
#include "plan/point.h"

namespace gpuexp::plan {

// Throws InputError.
std::vector<Call> resolve_calls(const std::vector<config::Step>& steps, Context& context,
                                const std::vector<Buffer>& buffers);

// The first of the device's limits that the calls pass, in words; "" if they can run.
std::string limit_passed(const std::vector<Call>& calls, const DeviceInfo& device);

}  // namespace gpuexp::plan
