// The experiments that come with gpuexp.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/files.h"

namespace gpuexp::cli {

struct Located {
  std::vector<fs::path> files;
  std::set<std::string> left_out;  // the unnamed experiments of a partly named bundled file
};

// Each argument is a file, or else the name of a bundled file or of a bundled experiment.
Located locate(const std::vector<std::string>& arguments);

// Returns the recorded H100 results for `file`, or nullopt if it is not a bundled file.
std::optional<fs::path> recorded_results(const fs::path& file);

// Returns the command that takes such a file: "init", "report" or "run".
std::string command_for(const fs::path& file);

}  // namespace gpuexp::cli
