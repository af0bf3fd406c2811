// The CPU backend checks kernels. Its times say nothing about a GPU.
#pragma once

#include <memory>

#include "backend/backend.h"

namespace gpuexp::backend::cpu {

std::unique_ptr<Toolchain> make_toolchain();  // throws MachineError without g++
std::unique_ptr<Device> make_device();

}  // namespace gpuexp::backend::cpu
