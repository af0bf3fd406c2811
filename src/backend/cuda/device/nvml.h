// What NVML, the driver's management library, tells of this process's GPU. The library is loaded
// at the first call, which takes some 25 ms, and gpuexp works without it.
#pragma once

#include "backend/device.h"

namespace gpuexp::backend::cuda::nvml {

// These functions are those of Device.
std::vector<std::string> other_processes();
std::optional<double> watts_during(const std::function<void()>& work);

}  // namespace gpuexp::backend::cuda::nvml
