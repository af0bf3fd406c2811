// Reads parameters from a file or the command line. Every function here throws InputError.
#pragma once

#include <string>
#include <vector>

#include "config/experiment.h"
#include "config/node.h"
#include "expr/names.h"

namespace gpuexp::config {

// Limits the parameters in one map, and the buffers, because names are found by linear search.
inline constexpr std::size_t max_names = 1000;

Axis read_axis(const Entry& entry);

// Reads a `params` map. An entry may use the `known` names and the map's other entries.
std::vector<Axis> read_params(const Node* node, expr::Names known);

// Reads the argument of `--set`: NAME=VALUE[,VALUE...], or NAME= and a YAML list or range.
Axis read_setting(const std::string& text);

std::vector<const Expression*> expressions_of(const Axis& axis);

}  // namespace gpuexp::config
