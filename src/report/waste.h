// Describes the wasteful source lines that `--inspect` found, for every output format.
#pragma once

#include <string>
#include <vector>

#include "results/inspection.h"

namespace gpuexp::report {

struct Waste {
  const results::SourceLine* line = nullptr;
  double share = 0;  // the wasted share of the variant's total cost
  std::string what;  // "stores touch 32 sectors a request, where 4 would do"
};

// Returns the significant wastes, the worst first.
std::vector<Waste> wastes_in(const results::Inspection& inspection);

}  // namespace gpuexp::report
