// Selects a run's points, variants and claims, by `where` and `--only`.
#pragma once

#include <string>
#include <vector>

#include "plan/limits.h"

namespace gpuexp::plan {

class Selection {
 public:
  // Each pattern is a glob for EXPERIMENT/VARIANT, for EXPERIMENT or, if it matches none of those,
  // for VARIANT. No pattern means everything.
  Selection(const std::vector<std::string>& only,
            const std::vector<config::Experiment>& experiments);

  // Whether a pattern may select some part of the experiment.
  bool considers(const std::string& experiment);

  // Records the selected points, members and claims, and returns false if there are none. A member
  // that the file names must exist, unless `params_replaced`. Throws InputError.
  bool select(PlannedExperiment& planned, const DeviceInfo& device, bool params_replaced,
              Limits& limits);

  // Throws InputError for a pattern that has matched nothing.
  void check_all_matched() const;

 private:
  struct Pattern {
    std::string text;
    std::string experiment;
    std::string variant;
    bool matched = false;
  };

  bool wants(const std::string& experiment, const std::string& variant);

  std::vector<Pattern> patterns_;
  std::vector<std::string> candidates_;  // valid names, for "did you mean" suggestions
};

}  // namespace gpuexp::plan
