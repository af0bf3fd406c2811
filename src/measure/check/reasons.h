// The sentences that tell a user why a variant failed, and what to do about it.
#pragma once

#include "measure/check/evidence.h"

namespace gpuexp::measure {

// Returns the failure that an observation shows, with the check that found it and its likely cause.
Failure explain(const Task& task, const Observation& failed);

// Returns the end of the reason for a variant that a looser tolerance would pass.
std::string advice_on(const NeededTolerance& needed, const Steps& steps);

// Returns "at n = 7: " for an entry of `check_at`, and "" for the point itself.
std::string prefix_for(const Task& task, std::size_t check_at);

}  // namespace gpuexp::measure
