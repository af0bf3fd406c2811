#include "support/hash.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include <fstream>

#include "support/error.h"
#include "support/files.h"

namespace gpuexp {
namespace {

// Not through EVP, which reads configuration files, and would add megabytes to a static program.
class Sha256 {
 public:
  Sha256() { SHA256_Init(&context_); }
  void add(const char* bytes, std::size_t size) { SHA256_Update(&context_, bytes, size); }
  std::string finish() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &context_);
    return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 16, ""));
  }

 private:
  SHA256_CTX context_{};
};

std::string seal_of(std::string_view body) {
  return hash_of(std::string(hash_of_own_build()).append(body)) + '\n';
}

}  // namespace

std::string hash_of(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes.data(), bytes.size());
  return hash.finish();
}

std::string hash_of_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Sha256 hash;
  std::array<char, 1 << 16> chunk;
  while (file.read(chunk.data(), chunk.size()).gcount() > 0) hash.add(chunk.data(), file.gcount());
  return file.eof() ? hash.finish() : "";
}

// The program's first page holds its build ID, which the linker computes from all of its contents.
const std::string& hash_of_own_build() {
  static const std::string hash = hash_of(read_file("/proc/self/exe", 4096));
  return hash;
}

void write_sealed(const fs::path& path, std::string_view body) {
  try {
    write_file(path, seal_of(body).append(body));
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch)
  }
}

std::optional<std::string> read_sealed(const fs::path& path) {
  if (std::error_code unreadable; !fs::is_regular_file(path, unreadable)) return std::nullopt;
  const std::string bytes = read_file(path);
  std::string body = bytes.substr(bytes.find('\n') + 1);
  return bytes.starts_with(seal_of(body)) ? std::optional(std::move(body)) : std::nullopt;
}

}  // namespace gpuexp
