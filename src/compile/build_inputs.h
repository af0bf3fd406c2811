// Finds out which paths a build depends on.
#pragma once

#include <string>
#include <vector>

#include "task/data.h"

namespace gpuexp::compile {

// Returns the paths that the build in `folder` read or looked for, in the order of their first use.
// The files that were made in that folder are left out.
std::vector<std::string> inputs_of_build(const Source& source, const fs::path& folder);

}  // namespace gpuexp::compile
