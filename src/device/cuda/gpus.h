// The CUDA device's face to the rest of the program, which never sees a CUDA header.
#pragma once

#include <memory>
#include <string>

#include "device/device.h"

namespace gpuexp::device::cuda {

struct Gpus {
  int count = 0;
  std::string why_none;
};

// Throws MachineError where a driver is there but fails.
Gpus find_gpus();

DeviceInfo describe(int gpu);

// A process opens at most one.
std::unique_ptr<Device> open(int gpu);

}  // namespace gpuexp::device::cuda
