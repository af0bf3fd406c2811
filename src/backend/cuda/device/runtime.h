// Error checks and owning handles for the CUDA runtime.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <map>
#include <memory>
#include <string_view>
#include <type_traits>

#include "backend/device.h"

namespace gpuexp::backend::cuda {

// Everything runs on this stream, because host functions that name none do too.
inline cudaStream_t stream() { return cudaStreamPerThread; }

// Checks a call whose failure no user's code can have caused. Throws MachineError, "cannot ACTION:
// ...".
void require(cudaError_t error, std::string_view action);

// These functions check a CUDA call made after a user's code was launched, since that code's faults
// surface in later calls. They throw Crash.
void check(cudaError_t error);
void check(CUresult error);

// Returns a function of the driver, by its exported name. The program is not linked with the
// driver, so that it starts without one.
void* driver_symbol(const char* name);
#define DRIVER(name)                                                                        \
  [] {                                                                                      \
    static const auto function = reinterpret_cast<decltype(&(name))>(driver_symbol(#name)); \
    return function;                                                                        \
  }()

void wait();

// Returns 0 for a limit that the GPU does not have.
std::size_t device_limit(cudaLimit limit);

template <class Handle, cudaError_t (*Destroy)(Handle)>
struct Destroyer {
  void operator()(Handle handle) const { Destroy(handle); }
};
template <class Handle, cudaError_t (*Destroy)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle, Destroy>>;

using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

Event make_event();
std::vector<cudaGraphNode_t> nodes_of(cudaGraph_t graph);  // the oldest first

// Maps each parent to true if its edge is a plain one, and false if it lets the kernel start early.
std::map<cudaGraphNode_t, bool> parents_of(cudaGraphNode_t node);

// Returns the graph that the stream is being captured into, or null. Throws Uncapturable if the
// capture has failed.
cudaGraph_t graph_in_capture();

struct CopyEnds {
  cudaMemoryType from, to;
};
std::optional<CopyEnds> ends_of_copy(cudaGraphNode_t node);  // nullopt unless it is a copy

// Returns null if there is no room.
Memory try_to_allocate(std::int64_t size_bytes);

// These functions allocate for gpuexp's own needs, and throw MachineError.
Memory allocate_on_device(std::int64_t size_bytes);
Memory allocate_mapped(std::int64_t size_bytes);  // host memory that kernels can write

}  // namespace gpuexp::backend::cuda
