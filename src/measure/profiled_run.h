#pragma once

#include "backend/device.h"
#include "task/task.h"

namespace gpuexp::measure {

// Runs one variant once in this process, on the inputs that it is timed on, for a profiler or a
// sanitizer to watch. Buffers have no guard zones, which would hide an out-of-bounds access from
// that tool. Throws backend::Crash or backend::Unsupported.
void run_once(backend::Device& device, const Task& task, std::size_t variant);

}  // namespace gpuexp::measure
