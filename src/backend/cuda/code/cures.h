// Rewrites device code so that chosen lines lack one cost each, for `--what-if`.
#pragma once

#include "backend/cuda/code/ptx_editor.h"
#include "task/ptx_pass.h"

namespace gpuexp::backend::cuda {

// Returns the PTX with the pass's edits. They add no branch, and remove none.
std::string cure_ptx(std::string_view ptx, const FindFile& find_file, const PtxPass& pass);

// Returns preprocessed C++ with the edits that cannot be made in PTX. There the math library is
// inlined already, and a double's conversions would stay.
std::string cure_source(std::string_view text, const FindFile& find_file, const PtxPass& pass);

}  // namespace gpuexp::backend::cuda
