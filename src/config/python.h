#pragma once

#include "config/reader.h"

namespace gpuexp::config {

// Reads the step of a map that has the key `python`.
Step read_python(const Fields& fields, const Reader& reader);

// Throws InputError if a map without `python` has `returns`.
void refuse_returns(const Fields& fields);

}  // namespace gpuexp::config
