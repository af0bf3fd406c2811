// Prints one point as a table. The sweep's table shares some of these functions.
#pragma once

#include <string>
#include <vector>

#include "report/text/printer.h"
#include "results/findings.h"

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

}  // namespace gpuexp::report
