// Keeps the launches of a recorded experiment true to its program, when the host code changes.
#pragma once

#include "config/experiment.h"
#include "plan/point.h"

namespace gpuexp::plan {

// In both methods, `source` gives the program's flags and defines. Several threads may call them.
class ProgramRecorder {
 public:
  virtual ~ProgramRecorder() = default;
  virtual bool has_changed(const config::Recorded& program, const Source& source) = 0;

  struct Recording {
    std::vector<Point> points;  // as `gpuexp init` would write them now
    std::string obstacle;       // why there are none
  };
  virtual const Recording& record(const config::Recorded& program, const Source& source,
                                  const fs::path& folder) = 0;
};

// If the program's host code has changed, gives the variant the launch that the program makes now,
// on the point's buffers. Where that cannot be done, marks the launch as stale.
// `is_as_recorded` is false if parameters are swept or replaced.
void follow_program(const config::Recorded& program, ProgramRecorder& recorder, const Point& point,
                    bool is_as_recorded, Variant& variant);

}  // namespace gpuexp::plan
