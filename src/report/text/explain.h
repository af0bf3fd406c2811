#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/text/printer.h"
#include "results/results.h"

namespace gpuexp::report {

struct ExplainOptions {
  enum class Show { facts, listing, diff };
  Show show = Show::facts;
  // Returns the disassembly of a kernel that has CodeFacts. It is not called for `facts`.
  std::function<std::vector<std::string>(const KernelInfo&)> listing;
  Screen screen;
};

// Describes what the compiler made of each variant. The rows need no samples.
std::string explain(const results::Results& results, const ExplainOptions& options);

// Returns a unified diff of two listings without its header, or "" if they match. One added
// instruction renumbers later registers and labels, so those numbers are ignored.
std::string diff_listings(const std::vector<std::string>& from, const std::vector<std::string>& to);

}  // namespace gpuexp::report
