#include "compile/fingerprint.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/hash.h"
#include "support/ranges.h"

namespace gpuexp::compile {
namespace {

// A file that takes long to hash, such as a math library, counts by its size and date.
std::string describe_path(const std::string& path) {
  constexpr off_t max_hashed_bytes = 16 << 20;
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return {};
  const std::string name = fs::path(path).filename();
  if (S_ISDIR(file.st_mode)) return "a folder\n";
  if (S_ISREG(file.st_mode) && file.st_size <= max_hashed_bytes) return name + hash_of_file(path);
  return fmt::format("{} {} {} {}\n", name, file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
}

}  // namespace

std::string Fingerprints::of(std::span<const std::string> paths) {
  std::string text = hash_of_own_build();
  const std::lock_guard lock(mutex_);
  for (const std::string& path : paths) {
    const auto [known, is_new] = by_path_.try_emplace(path);
    if (is_new) known->second = describe_path(path);
    text += known->second;
  }
  return hash_of(text);
}

std::vector<std::string> Fingerprints::paths() {
  const std::lock_guard lock(mutex_);
  return collect(by_path_, [](const auto& entry) { return entry.first; });
}

// A date in the future comes from a file server with another clock, and says nothing. A file in the
// cache, such as a revision's, may be made during the run, but never changes.
bool Fingerprints::saved_during_run(std::span<const std::string> paths) const {
  const std::string cache = cache_directory() / "";
  return std::ranges::any_of(paths, [&](const std::string& path) {
    if (std::error_code absent; path.starts_with(cache) || !fs::is_regular_file(path, absent))
      return false;
    const std::int64_t saved_ns = stamp_of(path).changed_ns;
    return saved_ns >= started_ns_ && saved_ns <= now_ns();
  });
}

}  // namespace gpuexp::compile
