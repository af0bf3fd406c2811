#include "device/cuda/launcher.h"

#include <fmt/core.h>

#include "device/library.h"

namespace gpuexp::device::cuda {
namespace {

std::int64_t volume(const Dim3& size) { return size[0] * size[1] * size[2]; }

dim3 to_dim3(const Dim3& size) {
  return {static_cast<unsigned>(size[0]), static_cast<unsigned>(size[1]),
          static_cast<unsigned>(size[2])};
}

cudaFuncAttributes attributes_of(const void* kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel));
  return attributes;
}

void call_host_function(const Invocation& call) {
  call_in_library(call);
  auto* take_error = reinterpret_cast<const char* (*)()>(
      find_in_library(call.entry->location.module, "gpuexp_take_error"));
  if (const char* error = take_error()) throw Crash(error);
}

}  // namespace

cudaLibrary_t Launcher::library_of(const compile::Location& location) {
  Library& library = libraries_[location.module];
  if (!library) {
    cudaLibrary_t loaded = nullptr;
    check(cudaLibraryLoadFromFile(&loaded, location.module.c_str(), nullptr, nullptr, 0, nullptr,
                                  nullptr, 0));
    library.reset(loaded);
  }
  return library.get();
}

const void* Launcher::kernel_of(const Invocation& call) {
  const compile::Location& location = call.entry->location;
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library_of(location), location.symbol.c_str()));
  return kernel;
}

void* Launcher::address_of(const compile::Variable& variable) {
  const compile::Location& location = variable.location;
  void* address = nullptr;
  if (!location.in_cubin) {
    address = address_in_library(variable);
  } else if (cudaLibraryGetGlobal(&address, nullptr, library_of(location),
                                  location.symbol.c_str()) != cudaSuccess) {
    cudaGetLastError();
    check(cudaLibraryGetManaged(&address, nullptr, library_of(location), location.symbol.c_str()));
  }
  if (address == nullptr)
    throw Crash(variable.name + " is not a __constant__ or __device__ variable");
  return address;
}

void Launcher::prepare(const Invocation& call) {
  if (call.kind != plan::CallKind::kernel) return;
  const void* kernel = kernel_of(call);
  const cudaFuncAttributes attributes = attributes_of(kernel);
  const Launch& launch = call.launch;
  if (volume(launch.block) > attributes.maxThreadsPerBlock) {
    throw Unsupported(
        fmt::format("a block of {} threads is over this kernel's limit of {}, set by its {} "
                    "registers or its __launch_bounds__",
                    volume(launch.block), attributes.maxThreadsPerBlock, attributes.numRegs));
  }
  const auto shared_bytes =
      launch.shared_bytes + static_cast<std::int64_t>(attributes.sharedSizeBytes);
  if (shared_bytes > info_.max_shared_bytes_per_block) {
    throw Unsupported(fmt::format(
        "{} bytes of static and dynamic shared memory are over the device's limit of {}",
        shared_bytes, info_.max_shared_bytes_per_block));
  }
  if (launch.shared_bytes > attributes.maxDynamicSharedSizeBytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(launch.shared_bytes)));
  }
  if (!launch.cooperative) return;
  if (const int resident = occupancy(call).blocks_per_sm * info_.sm_count;
      volume(launch.grid) > resident) {
    throw Unsupported(
        fmt::format("a cooperative grid of {} blocks is over the limit of {} that fit at once",
                    volume(launch.grid), resident));
  }
}

void Launcher::enqueue(const Invocation& call) {
  if (call.kind != plan::CallKind::kernel) {
    host_libraries_.insert(call.entry->location.module);
    return call_host_function(call);
  }
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{
      .gridDim = to_dim3(call.launch.grid),
      .blockDim = to_dim3(call.launch.block),
      .dynamicSmemBytes = static_cast<std::size_t>(call.launch.shared_bytes),
      .stream = stream(),
      .attrs = &cooperative,
      .numAttrs = call.launch.cooperative ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, kernel_of(call), call.argument_pointers().data()));
}

void Launcher::release_freed_memory() {
  for (const std::string& module : std::exchange(host_libraries_, {})) {
    reinterpret_cast<void (*)()>(find_in_library(module, "gpuexp_release"))();
  }
}

Occupancy Launcher::occupancy(const Invocation& call) {
  const void* kernel = kernel_of(call);
  const auto threads = static_cast<int>(volume(call.launch.block));
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads,
                                                      call.launch.shared_bytes));
  if (blocks == 0) throw Unsupported("not even one block of this launch fits an SM");

  // The limiter is what one more block would run out of. The driver keeps up to 1 KiB of shared
  // memory for each block, and hands it out in units of up to 256 bytes.
  const int slots = (threads + info_.warp_size - 1) / info_.warp_size * info_.warp_size;
  const auto shared_bytes =
      call.launch.shared_bytes + static_cast<std::int64_t>(attributes_of(kernel).sharedSizeBytes);
  const char* limiter = (blocks + 1) * slots > info_.max_threads_per_sm ? "threads"
                        : blocks == info_.max_blocks_per_sm             ? "blocks"
                        : (blocks + 1) * (shared_bytes + 1024 + 255) > info_.shared_bytes_per_sm
                            ? "shared memory"
                            : "registers";
  return {.blocks_per_sm = blocks,
          .fraction = 1.0 * blocks * slots / info_.max_threads_per_sm,
          .limiter = limiter,
          .waves = 1.0 * volume(call.launch.grid) / blocks / info_.sm_count};
}

}  // namespace gpuexp::device::cuda
