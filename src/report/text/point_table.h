// One point in a terminal, and the pieces that the other tables share with it.
#pragma once

#include <string>
#include <vector>

#include "report/text/terminal.h"
#include "results/findings.h"

namespace gpuexp::report {

// A line for each variant, with its notes and evidence. Families are ranked, and of very many
// variants only the telling ones are listed.
void print_point(Terminal& out, const results::JudgedPoint& judged);

// Those rows' counters, if they have any.
void print_counters(Terminal& out, const results::Point& point,
                    const std::vector<std::size_t>& rows);

Style style_of(stats::Verdict verdict);
Style style_of(Status status);

// A family member's name without the family's: "tile=16".
std::string member_name(const results::Row& row);

}  // namespace gpuexp::report
