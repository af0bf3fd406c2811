#pragma once

#include <string>

#include "results/results.h"

namespace gpuexp::report {

enum class CsvStyle { comma, semicolon };  // `semicolon` has decimal commas

// RFC 4180, one row per variant and point. docs/outputs.md lists the columns.
std::string csv(const results::Results& results, CsvStyle style);

}  // namespace gpuexp::report
