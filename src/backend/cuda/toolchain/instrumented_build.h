// nvcc has no hook between its making of PTX and ptxas. So it is asked for its steps, and those are
// run from here.
#pragma once

#include "backend/module.h"
#include "support/process.h"

namespace gpuexp::backend::cuda {

// As `run_command` for that call of nvcc, but all PTX is instrumented on the way.
Finished build_instrumented(Command nvcc);

// Adds what such a build has left in the folder, if it was one.
void read_sites(const fs::path& folder, const Location& home, ModuleFacts& facts);

}  // namespace gpuexp::backend::cuda
