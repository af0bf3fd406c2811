#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace gpuexp::compile {

// In PATH, or where the toolkit is usually installed.
std::optional<std::filesystem::path> find_nvcc();

// The folders that hold the libraries of that nvcc's toolkit.
std::vector<std::filesystem::path> toolkit_library_directories();

// What the cubin toolchain leaves beside its module.
inline constexpr auto ptx_file = "wrapper.ptx";

}  // namespace gpuexp::compile
