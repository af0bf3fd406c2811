#pragma once

#include <string>

#include "backend/cuda/code/ptx_editor.h"

namespace gpuexp::backend::cuda {

// Returns the PTX with a probe call at the start of each basic block, and before each memory access
// and integer division, and adds those sites. PTX without the probes' code stays unchanged.
std::string instrument(std::string_view ptx, const FindFile& find_file, Sites& sites);

}  // namespace gpuexp::backend::cuda
