#pragma once

#include "compile/modules.h"
#include "device/device.h"

namespace gpuexp::measure {

// Runs one variant once in this process, on the inputs that it is timed on, for a profiler or a
// sanitizer to watch. Buffers have no guard zones, which would hide a stray access from it.
// Throws device::Crash or device::Unsupported.
void run_once(device::Device& device, const plan::Point& point, std::size_t variant,
              const compile::Modules& modules);

}  // namespace gpuexp::measure
