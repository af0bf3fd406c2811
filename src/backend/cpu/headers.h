// Replaces the CUDA headers that a file includes when it is compiled for the CPU.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "backend/cpu/rewrite.h"

namespace gpuexp::backend::cpu {

// Returns the text to compile in place of `#include <header>`, or nullopt if the header is not
// CUDA's. `toolkit` is the folder of the toolkit's headers.
std::optional<std::string> stand_in_for(std::string_view header,
                                        const std::optional<std::filesystem::path>& toolkit);

// If `header` needs a GPU, adds the names that it would have declared.
void add_gpu_names(std::string_view header, GpuNames& names);

}  // namespace gpuexp::backend::cpu
