#pragma once

#include <cuda.h>
#include <cuda_occupancy.h>

#include <algorithm>
#include <climits>
#include <string>

#include "core_types/device_info.h"

namespace gpuexp::backend::cuda {

// Returns the resource that one more block on an SM would run out of, as Occupancy names it.
inline std::string limiter_of(const DeviceInfo& gpu, int threads, int registers,
                              std::int64_t shared_bytes) {
  // The headers before CUDA 12.8 do not know Blackwell, which has Hopper's rules.
  const int capability =
      std::min(std::stoi(gpu.arch.substr(3)), CUDA_VERSION < 12080 ? 90 : INT_MAX);
  cudaOccDeviceProp device;
  device.computeMajor = capability / 10;
  device.computeMinor = capability % 10;
  device.maxThreadsPerBlock = gpu.max_threads_per_block;
  device.maxThreadsPerMultiprocessor = gpu.max_threads_per_sm;
  device.regsPerBlock = device.regsPerMultiprocessor = gpu.registers_per_sm;
  device.warpSize = gpu.warp_size;
  device.numSms = gpu.sm_count;
  device.sharedMemPerBlock = device.sharedMemPerBlockOptin = gpu.max_shared_bytes_per_block;
  device.sharedMemPerMultiprocessor = gpu.shared_bytes_per_sm;
  device.reservedSharedMemPerBlock = capability >= 80 ? 1024 : 0;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = gpu.max_threads_per_block;
  kernel.numRegs = registers;
  const cudaOccDeviceState state;
  cudaOccResult found{};
  cudaOccMaxActiveBlocksPerMultiprocessor(&found, &device, &kernel, &state, threads, shared_bytes);
  const auto limits = [&](unsigned factor) { return (found.limitingFactors & factor) != 0; };
  return limits(OCC_LIMIT_WARPS)           ? "threads"
         : limits(OCC_LIMIT_BLOCKS)        ? "blocks"
         : limits(OCC_LIMIT_SHARED_MEMORY) ? "shared memory"
         : limits(OCC_LIMIT_REGISTERS)     ? "registers"
                                           : "another limit";
}

}  // namespace gpuexp::backend::cuda
