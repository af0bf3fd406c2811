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

// Reads nvcc options as it would an experiment's `flags`. Errors are placed at `at`.
Flags read_flags(const std::vector<std::string>& words,
                 const std::filesystem::path& directory = ".", const Position& at = {});

}  // namespace gpuexp::config
