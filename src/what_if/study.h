// Measures what each line of a variant costs, and what the usual remedies gain.
#pragma once

#include <future>

#include "what_if/proposals.h"

namespace gpuexp::what_if {

// The outcome of measuring a point that `study` made.
struct Trial {
  std::vector<results::Row> rows;  // one for each variant, of which the first is the declared one
  std::vector<std::optional<measure::CountedRun>> counted_runs;  // likewise
  double error_rate = 0.01;
};

struct Laboratory {
  DeviceInfo device;
  Timer timer;
  // Starts to compile the point. It is measured when the result is asked for.
  std::function<std::future<Trial>(plan::Point)> start;
};

// Gives `result` the what-ifs of each of its variants that is ok; of a family, only of the best.
// They run in trials of their own, so that they cannot change what the point's rows say.
void study(const plan::Point& point, const Laboratory& laboratory, results::Point& result);

}  // namespace gpuexp::what_if
