#pragma once

#include <string>

#include "results/inspection.h"

namespace gpuexp::report {

// Returns an HTML table of the source lines that ran, with their costs.
std::string html_source(const results::Inspection& inspection);

}  // namespace gpuexp::report
