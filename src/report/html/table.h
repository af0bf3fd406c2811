// Writes the page's tables.
#pragma once

#include <string>

#include "report/axes.h"
#include "report/grid.h"
#include "results/findings.h"

namespace gpuexp::report {

std::string markup_of(Grid grid);

// Returns an experiment's rows and notes as an HTML table, which is collapsed if it is long.
std::string html_table(const results::Findings& findings, const Axes& axes,
                       const DeviceInfo& device);

// Returns an HTML table of the source lines that ran, with their costs and what their cures gain.
using LineRemarks = std::multimap<std::pair<std::string, int>, std::string>;
std::string html_source(const results::Inspection& inspection, const LineRemarks& gains);

}  // namespace gpuexp::report
