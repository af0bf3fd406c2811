#pragma once

#include "plan/context.h"
#include "plan/point.h"

namespace gpuexp::plan {

// Gives the call its Python expression, and the buffers and parameters that the expression names.
void resolve_python(const config::Step& step, const Context& context,
                    const std::vector<Buffer>& buffers, Call& call);

}  // namespace gpuexp::plan
