#pragma once

#include <string>
#include <vector>

#include "results/file.h"

namespace gpuexp::results {

// The one writer of a results file. However the program ends, the file is either absent or opens
// with every point that was appended.
class Writer {
 public:
  // Makes the folder, but no file yet. Throws InputError if another run holds the file, or if it
  // exists and is not to be, or cannot be, resumed; MachineError if it could not be written.
  Writer(fs::path path, bool resume);

  // These accessors return what the earlier run saved, until `begin`. The caller removes the stale
  // screened rows, renumbers the rest, and clears the identity of each stale point.
  std::vector<Point>& earlier_points() { return earlier_.points; }
  std::vector<ScreeningRecord>& earlier_screening() { return screening_; }

  // Starts the file, given the identity of every point of the plan, and says which of those it
  // already holds: the points of `header.shard` that an earlier run measured without a failure and
  // that have not changed. If that run timed other points too, its file is kept as a copy. Throws
  // as the constructor does, and InputError for an earlier run on another device model.
  std::vector<bool> begin(const Header& header, const std::vector<std::string>& identities);

  // Both overloads throw MachineError, and then leave the file as it was.
  void append(const Point& point) { append_line(to_line(point)); }
  void append(const ScreeningRecord& record) { append_line(to_line(record)); }

  bool has_appended() const { return has_appended_; }
  const fs::path& path() const { return path_; }

  // Returns where the file is now, since it may have been moved. A deleted one is written anew.
  fs::path find_file() const;

 private:
  void replace_file(const Header& header, const std::vector<Point>& points);
  void append_line(const std::string& line);

  fs::path path_;
  Descriptor file_;  // holds the lock
  Results earlier_;
  std::vector<ScreeningRecord> screening_;  // one record for each point
  std::size_t screened_rows_read_ = 0;
  bool has_appended_ = false;
};

}  // namespace gpuexp::results
