// Turns what a compiler printed into what the user should read.
#pragma once

#include <string>
#include <string_view>

#include "plan/point.h"

namespace gpuexp::compile {

// The start of a failed build's output, from its first error. Throws MachineError if the fault is
// the machine's and not the source's.
std::string compiler_complaint(std::string_view log);

// A file's own `#define TILE 32` would beat the experiment's, and a sweep would measure one kernel
// many times. Throws InputError, at that line.
void refuse_overridden_defines(const plan::Source& source, std::string_view log);

}  // namespace gpuexp::compile
