// What besides a variant's own code decides its time: the SM clock, which falls when the GPU
// reaches its power limit, and other processes, with which the GPU takes turns.
#pragma once

#include "backend/device.h"

namespace gpuexp::measure {

// A process keeps the GPU for about 2 ms at a time, so most shorter runs than this are not cut.
inline constexpr double time_sliced_from_ns = 700e3;

// On a device that is not a GPU, the clock is unknown and never low, and nobody shares it.
class Conditions {
 public:
  explicit Conditions(backend::Device& device) : device_(device) {}

  // Reads the clock. With `for_sharing`, it also watches for longer than a time slice.
  void look(bool for_sharing = false);

  // Leaves the GPU nearly idle for that long, and then until its clock is back.
  void rest(double seconds = 0);

  // These methods tell what the last look or rest found.
  std::optional<double> clock_mhz() const;
  bool is_throttled() const;
  bool is_shared() const;

  // Returns words such as "python3 (pid 739)" or "another process".
  std::string name_other_processes() const;

 private:
  void watch(double seconds);

  backend::Device& device_;
  std::optional<backend::GpuState> state_;
};

}  // namespace gpuexp::measure
