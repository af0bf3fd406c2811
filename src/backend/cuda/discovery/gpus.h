// What needs CUDA's headers, for the files that are built without them too.
#pragma once

#include <memory>

#include "backend/backend.h"

namespace gpuexp::backend::cuda {

struct Build {
  std::string toolkit;        // "CUDA 12.4"
  std::string architectures;  // of gpuexp's own kernels, as CMake names them: "70-real,80"
};
Build this_build();

// Throws MachineError where a driver is there but fails.
Census find_gpus();

DeviceInfo describe(int gpu);

// A process opens at most one.
std::unique_ptr<Device> open(int gpu);

}  // namespace gpuexp::backend::cuda
