#pragma once

#include "report/axes.h"
#include "report/text/printer.h"

namespace gpuexp::report {

// Prints a sweep: a table of points against variants, the winners, the evidence at one or two key
// points, and the notes.
void print_sweep(Printer& out, const results::Findings& findings, const Axes& axes);

}  // namespace gpuexp::report
