// The names of kernels and functions, which go into generated C++.
#pragma once

#include <string>
#include <string_view>

#include "config/experiment.h"
#include "expr/names.h"

namespace gpuexp::config {

// Whether the text is a C++ name, perhaps qualified and with template arguments, and nothing more.
bool is_cpp_name(std::string_view text);

// Finds the parameters and expressions in a name's template arguments. Throws InputError.
Function parse_function(const Text& name, const expr::Names& names);

// A word as C++ spells it: `float32` is `float`, and all that names no element type is itself.
std::string cpp_spelling(const std::string& word);

}  // namespace gpuexp::config
