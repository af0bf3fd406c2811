#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace gpuexp {

enum class DeviceKind { cuda, cpu };

// What planning and compiling need to know of a device. The defaults are an H100's, which `plan`
// and `explain` assume where there is no GPU.
struct DeviceInfo {
  DeviceKind kind = DeviceKind::cuda;
  std::string name = "NVIDIA H100 80GB HBM3";
  std::string arch = "sm_90";
  std::string driver;  // empty where there is none
  int sm_count = 132;
  int warp_size = 32;
  std::int64_t l2_bytes = 50 << 20;
  std::int64_t memory_bytes = std::int64_t{79} << 30;
  double peak_bytes_per_s = 3352e9;
  int max_threads_per_sm = 2048;
  int max_blocks_per_sm = 32;
  int registers_per_sm = 65536;
  std::int64_t shared_bytes_per_sm = 228 << 10;
  std::int64_t max_shared_bytes_per_block = 227 << 10;  // once a kernel opts in
  int max_threads_per_block = 1024;
  std::array<std::int64_t, 3> max_block{1024, 1024, 64};
  std::array<std::int64_t, 3> max_grid{2147483647, 65535, 65535};
};

// How a device reads time.
struct Timer {
  std::string name;  // "globaltimer", "events" or "cpu"
  double tick_ns = 0;
};

}  // namespace gpuexp
