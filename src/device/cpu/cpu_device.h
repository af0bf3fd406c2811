#pragma once

#include <memory>

#include "device/device.h"

namespace gpuexp::device {

// A GPU's launch limits, with this machine's memory and a few SMs.
DeviceInfo cpu_info();

// Runs kernels from the CPU toolchain's libraries: a checker, whose times tell nothing of a GPU.
std::unique_ptr<Device> open_cpu();

}  // namespace gpuexp::device
