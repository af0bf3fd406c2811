// Reads the headers of .npy and safetensors files. `start` is the start of the file, including its
// whole header. The readers throw InputError, with no position.
#pragma once

#include <string>
#include <string_view>

#include "task/data.h"

namespace gpuexp::plan {

inline constexpr std::size_t max_header_bytes = 16 << 20;

bool is_npy(std::string_view start);
ArrayLayout parse_npy_header(std::string_view start);

// These two need only the first few thousand bytes. A header has at most `max_header_bytes`.
bool is_safetensors(std::string_view start);
std::size_t safetensors_header_bytes(std::string_view start);

// `tensor` may be empty if the file has just one tensor.
ArrayLayout parse_safetensors_header(std::string_view start, const std::string& tensor);

}  // namespace gpuexp::plan
