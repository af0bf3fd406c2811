// Loads experiment files, and refuses every mistake that does not depend on the device or the
// point.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/experiment.h"

namespace gpuexp::config {

// Returns the experiments of all the files, in order. Throws InputError.
std::vector<Experiment> load(const std::vector<std::filesystem::path>& files);

// Loads `text` as if it were the contents of `file`.
std::vector<Experiment> load_text(std::string text, const std::filesystem::path& file);

}  // namespace gpuexp::config
