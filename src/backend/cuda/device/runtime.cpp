#include "backend/cuda/device/runtime.h"

#include <dlfcn.h>
#include <fmt/core.h>

namespace gpuexp::backend::cuda {

void require(cudaError_t error, std::string_view action) {
  if (error != cudaSuccess) {
    throw MachineError(fmt::format(
        "cannot {}: {}; see which GPUs nvidia-smi shows free, and choose one with --device N",
        action, cudaGetErrorString(error)));
  }
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw Crash(cudaGetErrorString(error));
}

void check(CUresult error) {
  if (error == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  DRIVER(cuGetErrorString)(error, &text);
  throw Crash(text);
}

void* driver_symbol(const char* name) {
  static void* const driver =
      dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);  // for host functions too
  if (void* symbol = dlsym(driver, name)) return symbol;
  throw MachineError(
      fmt::format("the NVIDIA driver lacks {}; install one for CUDA 12.4 or newer", name));
}

Event make_event() {
  cudaEvent_t event = nullptr;
  require(cudaEventCreate(&event), "make an event");
  return Event(event);
}

std::vector<cudaGraphNode_t> nodes_of(cudaGraph_t graph) {
  std::size_t count = 0;
  check(cudaGraphGetNodes(graph, nullptr, &count));
  std::vector<cudaGraphNode_t> nodes(count);
  if (count > 0) check(cudaGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

std::map<cudaGraphNode_t, bool> parents_of(cudaGraphNode_t node) {
  std::size_t count = 0;
  DRIVER(cuGraphNodeGetDependencies_v2)(node, nullptr, nullptr, &count);
  std::vector<cudaGraphNode_t> nodes(count);
  std::vector<CUgraphEdgeData> edges(count);
  if (count > 0) DRIVER(cuGraphNodeGetDependencies_v2)(node, nodes.data(), edges.data(), &count);
  std::map<cudaGraphNode_t, bool> parents;
  for (std::size_t i = 0; i < count; ++i)
    parents[nodes[i]] = edges[i].type == 0 && edges[i].from_port == 0;
  return parents;
}

cudaGraph_t graph_in_capture() {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaError_t error = cudaStreamGetCaptureInfo(stream(), &status, nullptr, &graph);
  if (status == cudaStreamCaptureStatusInvalidated || error == cudaErrorStreamCaptureInvalidated)
    throw Uncapturable(
        "makes a call that CUDA cannot capture; if it only prepares something, such as a handle, "
        "move it to a function of its own, under `setup: [{host: FUNCTION, args: []}]`");
  check(error);
  return status == cudaStreamCaptureStatusActive ? graph : nullptr;
}

std::optional<CopyEnds> ends_of_copy(cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  cudaGraphNodeGetType(node, &type);
  if (type != cudaGraphNodeTypeMemcpy) return std::nullopt;
  cudaMemcpy3DParms copy{};
  cudaGraphMemcpyNodeGetParams(node, &copy);
  const auto type_of = [](const void* end) {
    cudaPointerAttributes memory{.type = cudaMemoryTypeDevice};  // A CUDA array is on the device.
    if (end != nullptr) cudaPointerGetAttributes(&memory, end);
    return memory.type;
  };
  return CopyEnds{type_of(copy.srcPtr.ptr), type_of(copy.dstPtr.ptr)};
}

std::size_t device_limit(cudaLimit limit) {
  std::size_t bytes = 0;
  if (cudaDeviceGetLimit(&bytes, limit) != cudaSuccess) cudaGetLastError();
  return bytes;
}

void wait() { check(cudaStreamSynchronize(stream())); }

Memory try_to_allocate(std::int64_t size_bytes) {
  void* data = nullptr;
  const cudaError_t error = cudaMalloc(&data, size_bytes);
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
  } else {
    check(error);
  }
  return {static_cast<std::byte*>(data), [](void* owned) { cudaFree(owned); }};
}

Memory allocate_on_device(std::int64_t size_bytes) {
  Memory memory = try_to_allocate(size_bytes);
  if (!memory)
    throw MachineError(
        "other processes hold the GPU's memory; nvidia-smi lists them, so wait for them, or choose "
        "another GPU with --device N");
  return memory;
}

Memory allocate_mapped(std::int64_t size_bytes) {
  void* data = nullptr;
  require(cudaHostAlloc(&data, size_bytes, cudaHostAllocMapped), "pin host memory");
  return {static_cast<std::byte*>(data), [](void* owned) { cudaFreeHost(owned); }};
}

}  // namespace gpuexp::backend::cuda
