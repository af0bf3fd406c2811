// Whether a GPU, its driver, the toolkit and this build can work together.
#pragma once

#include <string>

#include "core_types/device_info.h"

namespace gpuexp::backend::cuda {

// Empty if they can. Otherwise a message that names the versions and the remedy.
std::string misfit(const DeviceInfo& gpu);

// What to do when nvcc does not know the architecture.
std::string toolkit_advice(const std::string& arch);

}  // namespace gpuexp::backend::cuda
