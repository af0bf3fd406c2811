// Tells the device code in CUDA C++ from the host code, by its tokens alone.
#pragma once

#include <string>
#include <string_view>

namespace gpuexp {

// Returns a file's tokens, without the bodies of the functions that only the GPU runs. So if two
// files give the same text, they have the same host code. A body that is in any doubt stays.
std::string without_device_bodies(std::string_view text);

// Blanks the host functions of preprocessed text, and the declarations that name PyTorch. This is
// a guess, which the caller must check. Every line keeps its number.
std::string without_host_code(std::string text);

}  // namespace gpuexp
