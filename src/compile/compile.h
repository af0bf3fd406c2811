#pragma once

#include <functional>

#include "compile/modules.h"
#include "plan/plan.h"

namespace gpuexp::compile {

// Is told, from any thread, how many of the known builds are finished.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

// Compiles all that the plan calls, in parallel and through the cache. A unit that the compiler
// rejects becomes a module with an error. Throws InputError where a point is bad.
Modules compile_modules(const plan::Plan& plan, const Progress& progress = {});

// Does the same for one more point, with the toolchains of `earlier`. Any thread may call this.
Modules compile_modules(const plan::Point& point, const Modules& earlier);

}  // namespace gpuexp::compile
