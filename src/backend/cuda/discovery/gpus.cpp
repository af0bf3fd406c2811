// This file calls the driver directly, since the runtime does not start on an older driver.
#include "backend/cuda/discovery/gpus.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "backend/cuda/device/runtime.h"
#include "backend/cuda/discovery/peaks.h"

namespace gpuexp::backend::cuda {
namespace {

std::string name_of_version(int version) {
  return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

std::string driver_version() {
  int version = 0;
  DRIVER(cuDriverGetVersion)(&version);
  return name_of_version(version);
}

void require_of_driver(CUresult error) {
  if (error == CUDA_SUCCESS) return;
  const char* text = nullptr;
  DRIVER(cuGetErrorString)(error, &text);
  throw MachineError(fmt::format(
      "the driver for {} fails: {}; see that nvidia-smi works (a new driver needs a reboot), or "
      "check kernels with `--device cpu`",
      driver_version(), text != nullptr ? text : "an unknown error"));
}

}  // namespace

Build this_build() { return {name_of_version(CUDART_VERSION), GPUEXP_ARCHITECTURES}; }

Census find_gpus() {
  const bool has_driver = dlopen("libcuda.so.1", RTLD_NOW) != nullptr;
  const CUresult error = has_driver ? DRIVER(cuInit)(0) : CUDA_ERROR_STUB_LIBRARY;
  if (error == CUDA_ERROR_STUB_LIBRARY) return {0, "no NVIDIA driver was found"};
  int count = 0;
  if (error != CUDA_ERROR_NO_DEVICE) {
    require_of_driver(error);
    require_of_driver(DRIVER(cuDeviceGetCount)(&count));
  }
  return {count,
          count == 0
              ? "the NVIDIA driver sees no device (check CUDA_VISIBLE_DEVICES, and nvidia-smi)"
              : ""};
}

DeviceInfo describe(int gpu) {
  // The context, the modules and the eviction buffer take some of the memory.
  constexpr std::int64_t reserved_bytes = std::int64_t{768} << 20;
  CUdevice device = 0;
  std::array<char, 256> name{};
  std::size_t total_bytes = 0;
  require_of_driver(DRIVER(cuDeviceGet)(&device, gpu));
  require_of_driver(DRIVER(cuDeviceGetName)(name.data(), name.size() - 1, device));
  require_of_driver(DRIVER(cuDeviceTotalMem_v2)(&total_bytes, device));
  const auto get = [&](CUdevice_attribute attribute) {
    int value = 0;
    require_of_driver(DRIVER(cuDeviceGetAttribute)(&value, attribute, device));
    return value;
  };
  const std::string arch = fmt::format("sm_{}{}", get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                       get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  // Data moves on both edges of the clock. An integrated GPU's figures do not give its peak.
  const double peak_bytes_per_s = get(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0
                                      ? 0
                                      : 2 * 1e3 * get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                            get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  return {
      .backend = "cuda",
      .traits = h100().traits,
      .name = name.data(),
      .arch = arch,
      .driver = driver_version(),
      .sm_count = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .l2_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .memory_bytes = static_cast<std::int64_t>(total_bytes) - reserved_bytes,
      .peak_bytes_per_s = peak_bytes_per_s,
      .clock_mhz = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e3,
      .flops_per_sm_clock = flops_per_sm_clock(arch, name.data()),
      .max_threads_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .max_blocks_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .registers_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .shared_bytes_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .max_shared_bytes_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .max_threads_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .max_grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                   get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
  };
}

}  // namespace gpuexp::backend::cuda
