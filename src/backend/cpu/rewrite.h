#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuexp::backend::cpu {

// Maps each name that needs a GPU to the feature that it belongs to, such as "cub" to "CUB".
using GpuNames = std::map<std::string, std::string, std::less<>>;

// Turns a preprocessed wrapper into C++, line for line. A function that needs a GPU keeps its
// signature and reports the need when called, so the rest of its file still works. A declaration
// that itself needs a GPU is removed, and later uses of its name then need a GPU too.
std::string rewrite_for_cpu(std::string_view preprocessed, GpuNames gpu_names);

}  // namespace gpuexp::backend::cpu
