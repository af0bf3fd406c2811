// .npy and raw files. Planning reads only their headers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "plan/point.h"

namespace gpuexp::plan {

struct NpyHeader {
  ElementType type = ElementType::uint8;
  std::int64_t elements = 0;
  std::int64_t offset_bytes = 0;  // of the first element
};

// `start` is the start of the file, with all of its header. Throws InputError, with no position.
NpyHeader parse_npy_header(std::string_view start);

struct Data {
  DataFile file;
  std::int64_t size_bytes = 0;  // of the elements
};

// Throws InputError.
Data inspect(const std::filesystem::path& path, const Position& at);

// Throws InputError unless the data has the buffer's type and size.
void check_fits(const Data& data, const Buffer& buffer);

}  // namespace gpuexp::plan
