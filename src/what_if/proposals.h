// Chooses the what-ifs that are worth trying on a variant.
#pragma once

#include "core_types/device_info.h"
#include "measure/inspect/counted_run.h"
#include "plan/point.h"
#include "results/results.h"

namespace gpuexp::what_if {

struct Proposal {
  results::WhatIf what_if;  // its row has a `reason` if it is known already that it cannot be tried
  std::vector<LineEdit> edits;
  int max_registers = 0;
};

// Returns the cures and ceilings of the lines that ran, in their order, and then the limits.
std::vector<Proposal> propose_cures(const measure::CountedRun& counted);

struct Remedy {
  results::WhatIf what_if;
  std::function<void(plan::Call&)> apply;  // to each of the variant's calls
};

// `row` is the variant's result.
std::vector<Remedy> propose_remedies(const plan::Variant& variant, const results::Row& row,
                                     const DeviceInfo& device);

// Returns the most registers for each thread that leave room for so many blocks on an SM.
int registers_for(int blocks_per_sm, const Launch& launch, const DeviceInfo& device);

}  // namespace gpuexp::what_if
