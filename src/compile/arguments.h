#pragma once

#include <span>

#include "backend/module.h"
#include "plan/point.h"

namespace gpuexp::compile {

// Gives `bound` the bytes of each parameter, typed by the signature, and the holes in them. Throws
// InputError, which shows the signature, for any argument that does not fit. If it `may_widen`, a
// pointer to a wider floating type takes a buffer too.
void lay_out_arguments(const plan::Call& call, std::span<const backend::Type> parameters,
                       std::span<const Buffer> buffers, bool may_widen, Call& bound);

}  // namespace gpuexp::compile
