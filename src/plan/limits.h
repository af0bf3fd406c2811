// Enforces the limits on a plan's size. Its methods throw InputError.
#pragma once

#include "plan/planned_experiment.h"

namespace gpuexp::plan {

class Limits {
 public:
  explicit Limits(bool with_revision) : rows_per_variant_(with_revision ? 2 : 1) {}

  // Estimates the experiment's size, refuses it if it is far too large, and marks the searched
  // families that are too large to enumerate.
  void survey(PlannedExperiment& planned, const DeviceInfo& device);

  // Counts one member at one point, and refuses the plan once it has too many rows.
  void add_row(const PlannedExperiment& planned, const Family& family);

 private:
  double rows_per_variant_;
  double guessed_rows_ = 0;
  double rows_ = 0;
};

}  // namespace gpuexp::plan
