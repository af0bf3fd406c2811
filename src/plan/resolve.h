#pragma once

#include "plan/plan.h"

namespace gpuexp::plan {

// Works out one of an experiment's selected points, with those members. Throws InputError.
Point resolve(const Outline& outline, std::size_t index, const Roster& roster,
              std::span<const Member> members, const Options& options, const DeviceInfo& device);

}  // namespace gpuexp::plan
