// Reads the variants, the reference and their steps. Every function here throws InputError.
#pragma once

#include <vector>

#include "config/experiment.h"
#include "config/reader.h"

namespace gpuexp::config {

std::vector<Variant> read_variants(const Node& node, const Reader& reader);
Variant read_reference(const Node& node, const Reader& reader);
std::vector<Step> read_steps(const Node* node, const Reader& reader);

// Refuses a step that neither has nor inherits a source and a launch.
void check_complete(const std::vector<Step>& steps, const std::vector<const Settings*>& outer);

}  // namespace gpuexp::config
