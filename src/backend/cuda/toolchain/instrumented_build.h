// nvcc has no hook between making PTX and running ptxas. So gpuexp asks nvcc for its steps with
// --dryrun, and runs the steps itself.
#pragma once

#include "backend/module.h"
#include "support/process.h"

namespace gpuexp::backend::cuda {

// Runs the nvcc command, and instruments all PTX before ptxas reads it.
Finished build_instrumented(Command nvcc);

// Adds the sites and probe settings in the folder to `facts`, if the build was instrumented.
void read_sites(const fs::path& folder, const Location& home, ModuleFacts& facts);

}  // namespace gpuexp::backend::cuda
