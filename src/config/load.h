// YAML to experiments. All that is wrong whatever the device and the point is refused here.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/experiment.h"

namespace gpuexp::config {

// The experiments of all the files, in order. Throws InputError.
std::vector<Experiment> load(const std::vector<std::filesystem::path>& files);

// As if `file` held `text`.
std::vector<Experiment> load_text(std::string text, const std::filesystem::path& file);

}  // namespace gpuexp::config
