#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/results.h"
#include "support/files.h"

namespace gpuexp::results {

// The one writer of a results file. However the program ends, the file is either absent or opens
// with every point that was appended.
class Writer {
 public:
  // Makes the folder, but no file yet. Throws InputError if another run holds the file, or if it
  // exists and is not to be, or cannot be, resumed; MachineError if it could not be written.
  Writer(fs::path path, bool resume);

  // Starts the file, given the identity of every point of the plan, and says which of those it
  // already holds: the points of `header.shard` that an earlier run measured without a failure and
  // that have not changed. If that run timed points that are not among these, its file is kept
  // as a copy. Throws as the constructor does, and InputError for an earlier run on another device
  // model.
  std::vector<bool> begin(const Header& header, const std::vector<std::string>& identities);

  // Throws MachineError, and leaves the file as it was.
  void append(const Point& point);

  const fs::path& path() const { return path_; }

 private:
  void replace_file(const Header& header, const std::vector<Point>& points);

  fs::path path_;
  Descriptor file_;                 // locked
  std::optional<Results> earlier_;  // until `begin`
};

}  // namespace gpuexp::results
