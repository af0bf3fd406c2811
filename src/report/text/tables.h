// Prints the table of one point or of a sweep, and the parts that the two share.
#pragma once

#include <string>
#include <vector>

#include "report/axes.h"
#include "report/text/printer.h"

namespace gpuexp::report {

// Prints a line for each variant, with its notes and evidence. Families are ranked. If there are
// very many variants, only a selection is listed.
void print_point(Printer& out, const results::JudgedPoint& judged);

// Prints the hardware counters of `rows`, if they have any.
void print_counters(Printer& out, const results::JudgedPoint& judged,
                    std::vector<std::size_t> rows);

// Returns a member's name without its family's, such as "tile=16".
std::string member_name(const results::Row& row);

// Prints any evidence for why the best beats the runner-up, starting with `opening`.
void print_runner_up(Printer& out, const results::JudgedPoint& judged,
                     const std::string& opening = "");

// Prints a sweep: a table of points against variants, the winners, the evidence at one or two key
// points, the notes, and each variant's mean speed-up.
void print_sweep(Printer& out, const results::Findings& findings, const Axes& axes);

}  // namespace gpuexp::report
