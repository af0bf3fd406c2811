// Compares two separate runs, row by row.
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
  std::optional<stats::Contrast> contrast;  // set if both runs timed the row

  const Side& either() const { return after.row != nullptr ? after : before; }
};

struct Comparison {
  const Results& old_run;
  const Results& new_run;
  bool reports_gpu_time = false;
  std::vector<std::vector<Match>> experiments;  // in the new run's order, then the old's
  std::vector<std::string> strict_failures;     // a line per kind: slower, unclear or missing
};

// Matches rows by experiment, parameters and variant. A screened family is represented by its
// fastest member, since two final comparisons have different members.
Comparison compare(const Results& old_run, const Results& new_run);

}  // namespace gpuexp::results
