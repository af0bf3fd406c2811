// Turns what a compiler printed, or did not find, into what the user should read.
#pragma once

#include <string>
#include <string_view>

#include "plan/point.h"

namespace gpuexp::compile {

// The start of a failed build's output, from its first error. Throws MachineError if the fault is
// the machine's and not the source's.
std::string compiler_complaint(std::string_view log);

// Whether the build failed because a kernel needs more of something than the GPU has.
bool exceeds_device(std::string_view log);

// Why, if the compiler's complaint is of an instruction that only other GPUs have; or "".
std::string needs_other_gpu(const Source& source, std::string_view complaint);

// A file's own `#define TILE 32` would beat the experiment's, and a sweep would measure one kernel
// many times. Throws InputError, at that line.
void refuse_overridden_defines(const Source& source, std::string_view log);

// Throws InputError, with the functions that the source does seem to have.
[[noreturn]] void refuse_missing(const plan::Call& call);

// Throws InputError if this `host` or `cpu` call names a kernel, which C++ would let pass. It reads
// the source, so call it once for a function, not at every point.
void refuse_kernel_as_host_code(const plan::Call& call);

}  // namespace gpuexp::compile
