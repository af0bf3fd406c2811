// The one answer to "has this changed?", for the cache and for resuming.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "support/files.h"

namespace gpuexp::compile {

// Fingerprints lists of the paths that a compiler or Python read, or looked for and did not find.
// One object serves a run, and reads each file once. Several threads may use it.
class Fingerprints {
 public:
  // Hashes gpuexp's own build, and the name and contents of each path that exists. The folders'
  // names do not count, so two machines agree. A path that appears later changes the hash.
  std::string of(std::span<const std::string> paths);

  // Whether any of the files has been saved since this object was made. If so, the fingerprint and
  // the compiler may have seen different versions of the file.
  bool saved_during_run(std::span<const std::string> paths) const;

  // Returns every path that `of` has been given.
  std::vector<std::string> paths();

 private:
  std::int64_t started_ns_ = now_ns();
  std::mutex mutex_;
  std::map<std::string, std::string> by_path_;
};

}  // namespace gpuexp::compile
