// Sums up each variant's speed-ups over the points of an experiment.
#pragma once

#include "results/findings.h"

namespace gpuexp::results {

struct MeanSpeedup {
  std::string variant;
  std::string baseline;
  std::size_t points = 0;          // the number of points at which it has a verdict
  stats::Estimate geometric_mean;  // each bound is the geometric mean of the points' bounds
  double worst = 0;
  const Point* worst_point = nullptr;
  bool is_checked = true;  // the variant is strongly checked at all those points
};

// Returns an entry for each variant and baseline, with those that cover most points first, and
// then the fastest. A variant that failed at any point has none.
std::vector<MeanSpeedup> mean_speedups(const Findings& findings);

}  // namespace gpuexp::results
