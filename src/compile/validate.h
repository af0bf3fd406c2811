#pragma once

#include "compile/modules.h"
#include "plan/point.h"

namespace gpuexp::compile {

// Throws InputError if the point names what its sources lack, or its arguments or symbols do not
// fit them. A variant from another revision is exempt: the user cannot mend the past.
void validate(const plan::Point& point, const Modules& modules);

// The same for one list of calls, whoever's it is.
void validate(const plan::Point& point, std::span<const plan::Call> steps, const Modules& modules);

// Throws InputError if this `host` or `cpu` call names a kernel, which C++ would let pass. It reads
// the source, so call it once for a function, not at every point.
void refuse_kernel_as_host_code(const plan::Call& call);

}  // namespace gpuexp::compile
