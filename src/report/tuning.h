// Summarises the tuning of a family, for every output format.
#pragma once

#include <string>
#include <vector>

#include "report/grid.h"
#include "results/findings.h"

namespace gpuexp::report {

struct Tuning {
  std::string coverage;       // how many members were tried, and how many failed
  std::vector<Cell> remarks;  // example failures, and warnings about the final comparison
  Grid influence;             // how much each parameter affects the time
  std::vector<Cell> pin;      // the winner's parameters as YAML
};

// Returns a summary for each screened family. `with_small` adds the unscreened families that have
// enough members to rank.
std::vector<Tuning> tunings(const results::JudgedPoint& judged, bool with_small);

}  // namespace gpuexp::report
