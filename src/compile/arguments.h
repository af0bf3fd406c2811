#pragma once

#include <span>

#include "backend/module.h"
#include "plan/point.h"

namespace gpuexp::compile {

// Adds each parameter's bytes and pointer patches to `bound`. With `may_widen`, a pointer to a
// wider floating type also accepts a buffer. An argument that does not fit its parameter throws
// InputError, which shows the signature.
void lay_out_arguments(const plan::Call& call, std::span<const backend::Type> parameters,
                       std::span<const Buffer> buffers, bool may_widen, Call& bound);

}  // namespace gpuexp::compile
