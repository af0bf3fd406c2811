// A recorded output often starts as its answer in part, as a stencil's does on a grid of zeros. A
// kernel that skipped those elements would then pass.
#pragma once

#include "init/recorded.h"

namespace gpuexp::cli {

// Runs the experiments' kernels in this process, to learn which elements of each such output they
// all write, and gives the output a start in which those differ from the answer. The kernels must
// have passed a replay.
void remove_head_starts(const init::RecordedProgram::Written& written,
                        recording::Recording& recording);

}  // namespace gpuexp::cli
