#pragma once

#include "init/variant_groups.h"
#include "init/writing.h"

namespace gpuexp::init {

// Returns the experiment's lines, and saves the data files that they refer to.
Lines write_experiment(const VariantGroup& group, const Program& program,
                       const recording::Counts& counts, RecordedData& data);

}  // namespace gpuexp::init
