#pragma once

#include <cstdio>

#include "plan/plan.h"

namespace gpuexp::plan {

// Describes a call on one line: its function, arguments, launch, macros and flags.
std::string describe(const Call& call, const Point& point);

// Writes every point's memory, launches and arguments. If a point is bad, it throws InputError
// with nothing written. Throws MachineError if `out` cannot be written.
void print(const Plan& plan, std::FILE* out);

}  // namespace gpuexp::plan
