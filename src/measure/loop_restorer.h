// Puts back, before each run of a loop, the buffers that the variant both reads and changes. A
// second run on its own results might take another time, or overrun a buffer.
//
// The time of restoring is taken off the loop's. A kernel that changes a little of a large buffer
// would be lost in the noise of a whole copy, so timed loops put back only the lines that change.
// Checks put back everything, because other inputs may change other lines.
#pragma once

#include "measure/workspace.h"

namespace gpuexp::measure {

class LoopRestorer {
 public:
  // `run` runs the variant once, on the workspace as it stands.
  LoopRestorer(backend::Device& device, Workspace& workspace, const Regions& changes,
               const std::function<void()>& run);

  bool has_work() const { return !whole_.empty() || !sparse_.empty(); }
  void enqueue() const;

  // Decides what the graphs that hold `enqueue` put back from now on.
  void only_changed_lines(bool only) const;

 private:
  struct Sparse {
    backend::Copy copy;
    Array lines;
    backend::Memory list;  // a CopyLines::List
  };

  std::vector<std::int64_t> changed_lines(const backend::Copy& copy,
                                          const std::function<void()>& run);

  backend::Device& device_;
  Workspace& workspace_;
  Regions whole_;
  std::vector<Sparse> sparse_;
};

}  // namespace gpuexp::measure
