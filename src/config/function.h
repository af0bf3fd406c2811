// The names of kernels and functions, which go into generated C++.
#pragma once

#include <string>
#include <string_view>

#include "config/experiment.h"
#include "expr/names.h"

namespace gpuexp::config {

// Returns true if the text is just a C++ name, perhaps qualified and with template arguments.
bool is_cpp_name(std::string_view text);

// Finds the parameters and expressions in a name's template arguments. Throws InputError.
Function parse_function(const Text& name, const expr::Names& names);

// Returns an element type's C++ name, such as `float` for `float32`. Other words are unchanged.
std::string cpp_spelling(const std::string& word);

}  // namespace gpuexp::config
