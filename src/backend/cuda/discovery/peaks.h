#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuexp::backend::cuda {

// Returns DeviceInfo::flops_per_sm_clock for an architecture like "sm_90" and the GPU's name.
std::map<std::string, int> flops_per_sm_clock(std::string_view arch, std::string_view name);

}  // namespace gpuexp::backend::cuda
