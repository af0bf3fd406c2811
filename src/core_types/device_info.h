#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace gpuexp {

// What a backend can do. The rest of the program asks these, and never which backend it has.
struct DeviceTraits {
  bool reports_gpu_time = false;   // only GPU times get verdicts and rates, and test claims
  bool runs_host_code = false;     // the device can run `host` functions, which call CUDA
  bool wants_smoke_sizes = false;  // the device is slow, so `smoke` applies and few rounds run
  bool operator==(const DeviceTraits&) const = default;
};

// What planning and compiling need to know of a device.
struct DeviceInfo {
  std::string backend;
  DeviceTraits traits;
  std::string name;
  std::string arch;
  std::string driver;  // the driver's version; empty if there is no driver
  int sm_count = 0;
  int warp_size = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t memory_bytes = 0;
  double peak_bytes_per_s = 0;
  double clock_mhz = 0;  // the highest SM clock, as the driver reports it
  // The peak rate of each known unit, such as "fp32" or "bf16 tensor". An FMA counts as two.
  std::map<std::string, int> flops_per_sm_clock;
  int max_threads_per_sm = 0;
  int max_blocks_per_sm = 0;
  int registers_per_sm = 0;
  std::int64_t shared_bytes_per_sm = 0;
  std::int64_t max_shared_bytes_per_block = 0;  // the limit for a kernel that opts in
  int max_threads_per_block = 0;
  std::array<std::int64_t, 3> max_block{};
  std::array<std::int64_t, 3> max_grid{};

  // Returns 90 for sm_90, and 0 for a device that is not a GPU.
  // Launchers, Python and recording ask the driver for kernels' parameters, which came with 12.4.
  bool has_old_driver() const {
    return driver.starts_with("CUDA 12.") && std::stoi(driver.substr(8)) < 4;
  }

  int compute_capability() const {
    return arch.starts_with("sm_") ? std::stoi('0' + arch.substr(3)) : 0;
  }
  bool operator==(const DeviceInfo&) const = default;
};

// Returns the device that `plan` and `explain` assume if there is no GPU.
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

// Describes the clock that a device times with.
struct Timer {
  std::string name;                       // "globaltimer", "vernier", "events" or "cpu"
  double tick_ns = 0;                     // the timer's resolution
  std::optional<double> launch_floor_ns;  // the time of an empty kernel, if measured

  // Returns the narrowest interval to report, since samples that all fall on one tick are not
  // exact. Older results files, which lack `launch_floor_ns`, keep their intervals unless the ticks
  // were long.
  double min_width_ns() const { return launch_floor_ns || tick_ns > 100 ? tick_ns : 0; }
};

}  // namespace gpuexp
