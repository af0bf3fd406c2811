#pragma once

#include <functional>
#include <string>
#include <vector>

#include "results/results.h"

namespace gpuexp::report {

struct ExplainOptions {
  enum class Show { facts, listing, diff };
  Show show = Show::facts;
  // Returns the disassembly of a kernel that has CodeFacts. It is not called for `facts`.
  std::function<std::vector<std::string>(const KernelInfo&)> listing;
  bool colour = false;
};

// Describes what the compiler made of each variant. The rows need no samples.
std::string explain(const results::Results& results, const ExplainOptions& options);

}  // namespace gpuexp::report
