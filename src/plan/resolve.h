#pragma once

#include "plan/plan.h"

namespace gpuexp::plan {

// Evaluates one of an experiment's selected points, with `members` as variants. Throws InputError.
Point resolve(const PlannedExperiment& planned, std::size_t index, const Roster& roster,
              std::span<const Member> members, const Options& options, const DeviceInfo& device);

}  // namespace gpuexp::plan
