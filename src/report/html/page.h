#pragma once

#include <string>

#include "results/results.h"

namespace gpuexp::report {

// One page that needs no other file, no network and no script.
std::string html(const results::Results& results);

}  // namespace gpuexp::report
