#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace gpuexp {

// What a backend can do. The rest of the program asks these, and never which backend it has.
struct DeviceTraits {
  bool reports_gpu_time = false;   // they get verdicts and rates, and test claims
  bool runs_host_code = false;     // `host` functions, which call CUDA
  bool wants_smoke_sizes = false;  // it is slow: `smoke` applies, and a few rounds do
  bool operator==(const DeviceTraits&) const = default;
};

// What planning and compiling need to know of a device.
struct DeviceInfo {
  std::string backend;
  DeviceTraits traits;
  std::string name;
  std::string arch;
  std::string driver;  // empty where there is none
  int sm_count = 0;
  int warp_size = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t memory_bytes = 0;
  double peak_bytes_per_s = 0;
  double clock_mhz = 0;  // the SMs' highest, as the driver gives it
  // Of each unit whose rate is known, like "fp32" or "bf16 tensor". A multiply-add is two.
  std::map<std::string, int> flops_per_sm_clock;
  int max_threads_per_sm = 0;
  int max_blocks_per_sm = 0;
  int registers_per_sm = 0;
  std::int64_t shared_bytes_per_sm = 0;
  std::int64_t max_shared_bytes_per_block = 0;  // once a kernel opts in
  int max_threads_per_block = 0;
  std::array<std::int64_t, 3> max_block{};
  std::array<std::int64_t, 3> max_grid{};

  // 90 for sm_90, and 0 for what is no GPU.
  int compute_capability() const {
    return arch.starts_with("sm_") ? std::stoi('0' + arch.substr(3)) : 0;
  }
  bool operator==(const DeviceInfo&) const = default;
};

// What `plan` and `explain` assume where there is no GPU.
inline DeviceInfo h100() {
  return {.backend = "cuda",
          .traits = {.reports_gpu_time = true, .runs_host_code = true},
          .name = "NVIDIA H100 80GB HBM3",
          .arch = "sm_90",
          .sm_count = 132,
          .warp_size = 32,
          .l2_bytes = 50 << 20,
          .memory_bytes = std::int64_t{79} << 30,
          .peak_bytes_per_s = 3352e9,
          .max_threads_per_sm = 2048,
          .max_blocks_per_sm = 32,
          .registers_per_sm = 65536,
          .shared_bytes_per_sm = 228 << 10,
          .max_shared_bytes_per_block = 227 << 10,
          .max_threads_per_block = 1024,
          .max_block = {1024, 1024, 64},
          .max_grid = {2147483647, 65535, 65535}};
}

// How a device reads time.
struct Timer {
  std::string name;    // "globaltimer", "vernier", "events" or "cpu"
  double tick_ns = 0;  // the least difference that it can tell
  std::optional<double>
      launch_floor_ns;  // what a kernel that does nothing reads, if it was measured

  // Samples that all fall on one tick do not make a time exact. Results from before the timer was
  // measured keep their intervals, unless its ticks were long.
  double least_width_ns() const { return launch_floor_ns || tick_ns > 100 ? tick_ns : 0; }
};

}  // namespace gpuexp
