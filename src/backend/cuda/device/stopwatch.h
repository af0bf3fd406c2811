// The timer. A variant becomes one graph, launched once for each sample:
//
//   [timestamp] [timestamp] [the variant's calls] [timestamp]
//                    └──────────────── timed ───────────┘
//
// A timestamp is a one-thread kernel that reads the GPU's clock. The first one only absorbs
// whatever ran before it. docs/measuring.md has the reasons and the figures.
#pragma once

#include <memory>
#include <vector>

#include "backend/cuda/device/kernels.h"
#include "backend/cuda/device/runtime.h"

namespace gpuexp::backend::cuda {

class Stopwatch {
 public:
  explicit Stopwatch(const DeviceInfo& device);

  Timer timer() const { return timer_; }
  ClockReading read_clocks(double spin_s = 0);

  // Captures what `work` enqueues, if it is given. Throws Uncapturable.
  std::unique_ptr<TimedGraph> record(const Enqueue& work, const Enqueue& warmup = {});
  // Times work that cannot be captured: each sample is the same timestamps around a call and a
  // wait.
  std::unique_ptr<TimedGraph> call_directly(const Enqueue& work, const Enqueue& warmup);
  std::vector<double> collect_ns();

 private:
  class CapturedGraph;
  class DirectCalls;

  double clock_mhz() { return read_clocks().sm_mhz; }
  std::vector<double> time(const Enqueue& work, int runs);
  double find_resolution_ns();
  void begin(unsigned event_flags);
  void end(unsigned event_flags);
  void count_sample();
  TimestampLog* timestamps() const { return reinterpret_cast<TimestampLog*>(timestamps_.get()); }
  std::int64_t* log_ns() const { return reinterpret_cast<std::int64_t*>(log_.get()); }

  const DeviceInfo& device_;
  Memory timestamps_ = allocate_on_device(sizeof(TimestampLog));
  Memory log_ = allocate_mapped(Device::max_queued_graphs * sizeof(std::uint64_t));
  Memory reading_ = allocate_mapped(sizeof(ClockReading));
  std::size_t enqueued_ = 0;
  std::size_t collected_ = 0;
  Clock clock_;
  Timer timer_;
  bool by_events_ = false;
  Event begin_, end_;
};

}  // namespace gpuexp::backend::cuda
