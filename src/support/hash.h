#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gpuexp {

// 32 hexadecimal digits of SHA-256.
std::string hash_of(std::string_view bytes);

// The hash of a file's contents, or "" if it cannot be read.
std::string hash_of_file(const std::filesystem::path& path);

}  // namespace gpuexp
