// Users' host functions, and what they do to the GPU besides their work.
#pragma once

#include "backend/cuda/device/runtime.h"

namespace gpuexp::backend::cuda {

// All of the function's work, on whatever stream, comes after what was enqueued before and ahead of
// what follows, in the order that it would have in plain CUDA.
std::unique_ptr<LoadedCall> load_host_function(const Call& call, std::span<void* const> buffers);

std::unique_ptr<LoadedCall> load_python(const Call& call, std::span<void* const> buffers);

// Returns the memory that host functions and Python hold.
std::vector<Bytes> host_allocations();

// Releases what host functions have freed or destroyed, and gives them new statics. No graph of
// theirs may be left.
void reset_host_functions();

void call_host_functions_directly(bool directly);

}  // namespace gpuexp::backend::cuda
