// What the probes counted in one run of a variant, for `--what-if`.
#pragma once

#include "results/inspection.h"
#include "task/ptx_pass.h"
#include "task/sites.h"

namespace gpuexp::measure {

// One instruction that accesses memory or divides.
struct CountedInstruction {
  std::string path;  // of its source file
  Site site;
  std::string kind;  // one of results::costs, or empty for a division
  results::Cost cost;
  results::Cost collisions;  // of an atomic
  LanePattern pattern;
};

struct CountedRun {
  results::Inspection lines;
  std::vector<CountedInstruction> instructions;
  double footprint_bytes = 0;  // the buffers' elements that were read, plus those written
  std::optional<std::string> stray_access;
  unsigned one_in = 1;  // one request in this many was counted, and the counts are scaled up
  double seconds = 0;
};

}  // namespace gpuexp::measure
