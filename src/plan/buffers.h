// Resolves initial contents and check rules. Every function here throws InputError.
#pragma once

#include <vector>

#include "plan/context.h"
#include "plan/point.h"

namespace gpuexp::plan {

// Fills in the point's buffers, symbols and `show` columns. `point.sampling` must be set.
void resolve_buffers(const Context& context, Point& point);

// Compiles an expression that may take the min, max or sum of buffers.
Show resolve_show(const std::string& name, const expr::Expression& figure, const Context& context);

// Fills in the variant's rules and tests.
void resolve_rules(const Context& context, const Point& point, Variant& variant);

// Evaluates each expression that reads no buffer at a few indices, so that the usual faults are
// refused before anything runs.
void precheck_programs(const Point& point);

}  // namespace gpuexp::plan
