// Finds and opens GPUs. A build without the CUDA Toolkit uses the stubs in without_toolkit.cpp.
#pragma once

#include <memory>

#include "backend/backend.h"

namespace gpuexp::backend::cuda {

struct Build {
  std::string toolkit;        // "CUDA 12.4"
  std::string architectures;  // the targets of gpuexp's own kernels, like CMake's "70-real,80"
};
Build this_build();

// Throws MachineError if a driver is installed but fails.
Census find_gpus();

DeviceInfo describe(int gpu);

// A process opens at most one GPU.
std::unique_ptr<Device> open(int gpu);

}  // namespace gpuexp::backend::cuda
