#pragma once

#include <string>
#include <vector>

namespace gpuexp::report {

// Returns a unified diff of two listings without its header, or "" if they match. One added
// instruction renumbers later registers and labels, so those numbers are ignored.
std::string diff_listings(const std::vector<std::string>& from, const std::vector<std::string>& to);

}  // namespace gpuexp::report
