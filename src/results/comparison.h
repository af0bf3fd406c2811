// Two separate runs, matched row by row.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/judge.h"

namespace gpuexp::results {

// One row in both runs, or in one of them.
struct Match {
  struct Side {
    const Point* point = nullptr;
    const Row* row = nullptr;  // null if that run lacks it
  };
  Side before;
  Side after;
  std::optional<stats::Contrast> contrast;  // if both runs timed it

  const Side& either() const { return after.row != nullptr ? after : before; }
};

struct Comparison {
  const Results& old_run;
  const Results& new_run;
  bool reports_gpu_time = false;
  std::vector<std::vector<Match>> experiments;  // the new run's order, then what only the old has
  std::vector<std::string> strict_failures;  // what is slower, unclear or missing, a line per kind
};

// Matches rows by experiment, parameters and variant. A family that has heats stands for its
// fastest member, since two finals have different members.
Comparison compare(const Results& old_run, const Results& new_run);

}  // namespace gpuexp::results
