// Puts the gains that `--what-if` measured into words, for every output format.
#pragma once

#include "report/notes.h"
#include "results/what_ifs.h"

namespace gpuexp::report {

inline constexpr auto wrong_on_purpose =
    "A what-if for a line is a rewrite that may compute wrong results. It shows what a fix would "
    "gain.";

// Returns text such as "6.27x (6.21 to 6.33)", "9.10x, a ceiling", "no gain" or "cannot tell".
std::string describe_gain(const results::WhatIf& what_if, const results::Gain& gain);

Notes notes_on_what_if(const results::WhatIf& what_if, const results::Gain& gain);

struct WhatIfSummary {
  Grid gains;                 // the what-ifs that gain, the largest first and the ceilings last
  std::vector<Cell> remarks;  // what limits the variant, what gains nothing, what cannot be told
  bool has_wrong_results = false;  // some of the gains are not those of remedies
};
WhatIfSummary summarise(const results::WhatIfs& what_ifs, double margin, const Timer& timer);

}  // namespace gpuexp::report
