#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace gpuexp {

// Returns 32 hexadecimal digits of SHA-256.
std::string hash_of(std::string_view bytes);

// Returns the hash of a file's contents, or "" if it cannot be read.
std::string hash_of_file(const std::filesystem::path& path);

// Tells this build of gpuexp from any other.
const std::string& hash_of_own_build();

// A sealed file starts with a checksum of its body and of the build that wrote it. A file that is
// damaged, or from another build, reads as nullopt. A file that cannot be written is left out.
void write_sealed(const std::filesystem::path& path, std::string_view body);
std::optional<std::string> read_sealed(const std::filesystem::path& path);

}  // namespace gpuexp
