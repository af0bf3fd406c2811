#pragma once

#include "plan/outline.h"
#include "plan/plan.h"

namespace gpuexp::plan {

// Works out one of an experiment's selected points. Throws InputError.
Point resolve(const Outline& outline, std::size_t index, const Options& options,
              const DeviceInfo& device);

}  // namespace gpuexp::plan
