#pragma once

#include <functional>

#include "compile/modules.h"
#include "plan/plan.h"

namespace gpuexp::compile {

// Told how many of the known builds are finished, from any thread.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

// Compiles all that the plan calls, in parallel and through the cache. What the compiler rejects
// is left as a module with an error. Throws InputError where a point is bad.
// With `first_delays`, each variant is also compiled instrumented.
Modules compile_modules(const plan::Plan& plan, const Progress& progress = {},
                        unsigned first_delays = 0);

// Likewise for one more point, with the toolchains of `earlier`. Any thread may call this.
Modules compile_modules(const plan::Point& point, const Modules& earlier, unsigned first_delays);

}  // namespace gpuexp::compile
