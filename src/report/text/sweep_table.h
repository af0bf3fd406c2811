#pragma once

#include "report/sweep.h"
#include "report/text/terminal.h"

namespace gpuexp::report {

// Several points in a terminal: parameter against variant, the winners, the notes, and the evidence
// at the telling points.
void print_sweep(Terminal& out, const results::Findings& findings, const Sweep& sweep);

}  // namespace gpuexp::report
