// Analyses a kernel's listing (see listing.h).
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::backend::cuda {

// Returns CodeFacts::instructions. `read_from` is "SASS" or "PTX". An asynchronous copy to shared
// memory also counts as a global load and a shared store.
std::map<std::string, int> count_instructions(const std::vector<std::string>& lines,
                                              std::string_view read_from);

// Returns true only if there is no loop and every instruction is known to have no side effect.
bool has_no_effect(const std::vector<std::string>& ptx_lines);

}  // namespace gpuexp::backend::cuda
