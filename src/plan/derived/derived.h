// Derives further variants from those that the experiment file declares.
#pragma once

#include <functional>

#include "core_types/device_info.h"
#include "plan/point.h"

namespace gpuexp::plan {

// An earlier state of the sources, to compare with.
struct Revision {
  std::string name;
  // Returns the copy of a source file or an include directory at that revision.
  std::function<fs::path(const fs::path&)> locate;
};

// Returns the variant as the revision's sources build it.
Variant at_revision(const Variant& origin, const Revision& revision);

// Appends an instrumented copy of each declared variant, at the point and at its `check_at`.
void add_instrumented(Point& point, const DeviceInfo& device);

}  // namespace gpuexp::plan
