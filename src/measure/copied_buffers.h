#pragma once

#include "measure/workspace.h"

namespace gpuexp::measure {

// Loads a call as Device::load does, and also a reference that needs copies of its buffers: on the
// host for a CPU function, or in a wider type. The copies have the guard zones too, so an
// out-of-bounds write still shows.
std::unique_ptr<backend::LoadedCall> load_call(const Call& call, backend::Device& device,
                                               Workspace& workspace);

}  // namespace gpuexp::measure
