#pragma once

#include "compile/modules.h"
#include "plan/point.h"
#include "task/task.h"

namespace gpuexp::compile {

// Throws InputError if the point names what its sources lack, or its arguments or symbols do not
// fit them. A variant from another revision is skipped instead: the user cannot mend the past.
Task bind(plan::Point point, const Modules& modules);

}  // namespace gpuexp::compile
