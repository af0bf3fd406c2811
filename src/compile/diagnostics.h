// Turns a compiler's output, or its failure to find a function, into a message for the user.
#pragma once

#include <string>
#include <string_view>

#include "plan/point.h"

namespace gpuexp::compile {

// Returns a failed build's output from its first error on, shortened. Throws MachineError if the
// machine is at fault and not the source.
std::string compiler_complaint(std::string_view log);

// Returns true if a kernel failed to build because it needs more of a resource than the GPU has.
bool exceeds_device(std::string_view log);

// Returns the reason to skip a kernel that uses an instruction which only other GPUs have, or "".
std::string needs_other_gpu(const Source& source, std::string_view complaint);

// A file's own `#define TILE 32` would override the experiment's, and a sweep would measure one
// kernel many times. This throws InputError at that line.
void refuse_overridden_defines(const Source& source, std::string_view log);

// Returns a C++ call with one more setting, as the file would write it: {cpu: "f", SETTING}.
std::string written_with(const plan::Call& call, std::string_view setting);

// Throws InputError for a missing function, and lists the kernels that the source does have.
[[noreturn]] void refuse_missing(const plan::Call& call);

// Throws InputError if a `host` or `cpu` call names a kernel, which C++ would accept. This reads
// the source, so call it once for each function and not at every point.
void refuse_kernel_as_host_code(const plan::Call& call);

}  // namespace gpuexp::compile
