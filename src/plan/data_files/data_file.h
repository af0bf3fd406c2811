// Reads the data files that fill buffers and hold answers. Planning reads only their headers.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "task/data.h"

namespace gpuexp::plan {

// Finds the array in a .npy, safetensors or raw file. `tensor` may be empty. `wanted` is the
// element type of the buffer to fill, if known. Throws InputError.
DataFile inspect(const std::filesystem::path& path, const std::string& tensor,
                 std::optional<ElementType> wanted, const Position& at);

// Throws InputError unless the file has `size` elements that can be converted to `type`.
void check_fits(const DataFile& file, const std::string& name, ElementType type, std::int64_t size);

}  // namespace gpuexp::plan
