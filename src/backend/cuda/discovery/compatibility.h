// Checks that a GPU, its driver, the toolkit and this build can work together.
#pragma once

#include <string>

#include "core_types/device_info.h"

namespace gpuexp::backend::cuda {

// Returns "" if the four are compatible, or a message that names the versions and the remedy.
std::string incompatibility(const DeviceInfo& gpu);

// Returns advice for when nvcc does not know the architecture.
std::string toolkit_advice(const std::string& arch);

}  // namespace gpuexp::backend::cuda
