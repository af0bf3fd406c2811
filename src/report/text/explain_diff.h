#pragma once

#include <string>
#include <vector>

namespace gpuexp::report {

// A unified diff of two listings, without its header; empty if they match. One more instruction
// renumbers the registers and labels after it, so lines that differ only in those numbers match.
std::string diff_listings(const std::vector<std::string>& from, const std::vector<std::string>& to);

}  // namespace gpuexp::report
