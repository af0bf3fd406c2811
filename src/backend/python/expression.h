// Python expressions, in a worker that runs inside the interpreter (runtime/python/worker.py).
//
// To the rest of gpuexp an expression is host code like any other: it is called while a graph is
// captured, and its kernels go straight into that graph.
#pragma once

#include "backend/device.h"

namespace gpuexp::backend::python {

// Takes a request and gives the reply, both as JSON.
using Interpreter = const char* (*)(const char*);
void attach(Interpreter interpreter);

// Says whether the device is being captured, and throws Crash if it is corrupted. The CPU passes
// null.
using IsCapturing = bool (*)();

std::unique_ptr<LoadedCall> load(const Call& call, std::span<void* const> buffers,
                                 IsCapturing is_capturing = nullptr);

// Returns the GPU memory that expressions use besides the buffers.
const std::vector<Bytes>& allocations();

// Forgets the expressions and frees their memory, once no graph can be using it.
void reset();

// If Triton compiled the CUfunction, keeps its code in the cache as a module, and returns the hash
// that names that module. Otherwise returns "".
std::string hash_of_triton_kernel(const void* function);

// Returns the users' paths that the interpreter has read so far, or has looked for in vain.
std::vector<std::string> files_looked_at();

}  // namespace gpuexp::backend::python
