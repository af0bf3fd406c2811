// The element types that variants' `params` give to buffers.
#pragma once

#include "plan/context.h"
#include "plan/point.h"

namespace gpuexp::plan {

// Returns a declared buffer's type. Where only variants say what it is, that is the widest type of
// its kind, so that all of them get the same values, each rounded once.
ElementType declared_type(const config::Expression& type, const Context& context);

// Returns the buffers that code with the context's parameters uses, adding those that are new.
OwnBuffers add_own_buffers(const Context& context, Point& point);

}  // namespace gpuexp::plan
