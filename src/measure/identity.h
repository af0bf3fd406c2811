#pragma once

#include <string>
#include <vector>

#include "compile/modules.h"
#include "plan/plan.h"

namespace gpuexp::measure {

// Gives each point a hash of all that its results depend on: settings, sources and their includes,
// data files, compiler, device model and metrics. Two machines with the same of each agree on it.
std::vector<std::string> identify(const plan::Plan& plan, const compile::Modules& modules,
                                  const std::vector<std::string>& metrics);

}  // namespace gpuexp::measure
