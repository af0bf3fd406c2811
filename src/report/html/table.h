#pragma once

#include <string>

#include "report/sweep.h"
#include "results/findings.h"

namespace gpuexp::report {

// An experiment's rows with their notes, as HTML that is folded away if it is long.
std::string html_table(const results::Findings& findings, const Sweep& sweep,
                       const DeviceInfo& device);

}  // namespace gpuexp::report
