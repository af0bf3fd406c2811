// The files that fill buffers and give answers. Planning reads only their headers.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "task/data.h"

namespace gpuexp::plan {

// Finds the array in a .npy, safetensors or raw file. `tensor` may be empty, and `wanted` is the
// type that it is to fill, where that is known. Throws InputError.
DataFile inspect(const std::filesystem::path& path, const std::string& tensor,
                 std::optional<ElementType> wanted, const Position& at);

// Throws InputError unless the file has `size` elements that can become those of `name`.
void check_fits(const DataFile& file, const std::string& name, ElementType type, std::int64_t size);

}  // namespace gpuexp::plan
