#pragma once

#include "measure/workspace.h"

namespace gpuexp::measure {

// As Device::load, but also for a reference that needs copies of its buffers: on the host for a CPU
// function, or in a wider type. The copies have the guard zones too, and take any stray write back.
std::unique_ptr<backend::LoadedCall> load_call(const Call& call, backend::Device& device,
                                               Workspace& workspace);

}  // namespace gpuexp::measure
