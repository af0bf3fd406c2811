// Users' whole programs, for `gpuexp init`. These throw MachineError.
#pragma once

#include <memory>

#include "backend/toolchain.h"

namespace gpuexp::backend::cuda {

std::unique_ptr<Toolchain> program_toolchain(const std::string& arch);

// What has CUDA load recorder/ into a program.
std::vector<std::string> recorder_environment();

}  // namespace gpuexp::backend::cuda
