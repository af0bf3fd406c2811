#pragma once

#include <string>
#include <vector>

#include "results/results.h"

namespace gpuexp::report {

struct Comparison {
  std::string table;
  std::vector<std::string> strict_failures;  // what is slower, unclear or missing, a line per kind
};

// Matches the rows of two separate runs by experiment, parameters and variant.
Comparison compare(const results::Results& old_run, const results::Results& new_run, bool colour);

}  // namespace gpuexp::report
