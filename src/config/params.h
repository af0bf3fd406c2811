// Parameters, from a file or the command line. All of these throw InputError.
#pragma once

#include <string>
#include <vector>

#include "config/experiment.h"
#include "config/node.h"
#include "expr/names.h"

namespace gpuexp::config {

// Of parameters in one map, and of buffers. Names are found by a plain search.
inline constexpr std::size_t max_names = 1000;

Axis read_axis(const Entry& entry);

// The entries of a `params` map, each of which may use `known` and those before it.
std::vector<Axis> read_params(const Node* node, expr::Names known);

// What follows `--set`: NAME=VALUE[,VALUE...], or NAME= and a list or range as a file has it.
Axis read_setting(const std::string& text);

std::vector<const Expression*> expressions_of(const Axis& axis);

}  // namespace gpuexp::config
