// Builds and records users' whole programs, for `gpuexp init`. These functions throw MachineError.
#pragma once

#include <memory>

#include "backend/toolchain.h"

namespace gpuexp::backend::cuda {

std::unique_ptr<Toolchain> program_toolchain(const std::string& arch);

// Returns the environment variables that make CUDA load the recorder into a program.
std::vector<std::string> recorder_environment();

}  // namespace gpuexp::backend::cuda
