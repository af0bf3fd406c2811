#pragma once

#include <functional>

#include "compile/modules.h"
#include "plan/plan.h"

namespace gpuexp::compile {

// Told how many of the known builds are finished, from any thread.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

// Compiles all that the plan calls, in parallel and through the cache, and checks the plan against
// it. What the compiler rejects is left as a module with an error; a mismatch between the
// experiment and its source throws InputError.
Modules compile(const plan::Plan& plan, const Progress& progress = {});

}  // namespace gpuexp::compile
