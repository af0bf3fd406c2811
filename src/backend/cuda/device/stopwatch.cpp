#include "backend/cuda/device/stopwatch.h"

#include <algorithm>
#include <utility>

#include "backend/cuda/device/launches.h"
#include "stats/summary.h"
#include "support/process.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// With a coarser clock than this, the SM's cycles refine it.
constexpr double coarsest_tick_ns = 100;

std::size_t captured_nodes() {
  cudaGraph_t graph = graph_in_capture();
  if (graph == nullptr)
    throw Uncapturable(
        "captures a graph of its own; launch its kernels plainly, since gpuexp puts them in one");
  return nodes_of(graph).size();
}

// A copy of pageable memory is captured as an address, often of a local variable that is gone when
// it runs.
void refuse_pageable_copies(cudaGraph_t graph) {
  for (cudaGraphNode_t node : nodes_of(graph)) {
    const auto ends = ends_of_copy(node);
    if (ends &&
        (ends->from == cudaMemoryTypeUnregistered || ends->to == cudaMemoryTypeUnregistered)) {
      throw Uncapturable(
          "copies to or from ordinary host memory; take the data as a buffer in `args` instead, or "
          "use pinned memory that is allocated once");
    }
  }
}

void capture_some(const Enqueue& work) {
  const std::size_t before = captured_nodes();
  try {
    work();
  } catch (const Uncapturable&) {
    throw;
  } catch (const Crash&) {
    captured_nodes();  // an invalidated capture is the cause of whatever error followed
    throw;
  }
  if (captured_nodes() == before)
    throw Uncapturable(
        "enqueues nothing on the streams that are captured into the timed CUDA graph; launch from "
        "the calling thread, on the default stream, or in Python on torch.cuda.current_stream(), "
        "and look for an early return");
}

}  // namespace

class Stopwatch::CapturedGraph final : public TimedGraph {
 public:
  // After an exception the stream is still capturing, which is one reason why a Crash is final.
  CapturedGraph(Stopwatch& stopwatch, const Enqueue& work, const Enqueue& warmup)
      : stopwatch_(stopwatch) {
    // The capture is relaxed, so that a host function may allocate.
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
    if (warmup) capture_some(warmup);
    stopwatch.begin(cudaEventRecordExternal);
    const auto before = static_cast<std::ptrdiff_t>(captured_nodes());
    if (work) capture_some(work);
    work_ = nodes_of(graph_in_capture());
    work_.erase(work_.begin(), work_.begin() + before);
    stopwatch.end(cudaEventRecordExternal);
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(stream(), &captured));
    graph_.reset(captured);
    refuse_pageable_copies(captured);
    cudaGraphExec_t made = nullptr;
    check(cudaGraphInstantiate(&made, captured));
    executable_.reset(made);
  }

  void enqueue() override {
    check(cudaGraphLaunch(executable_.get(), stream()));
    stopwatch_.count_sample();
  }

  Launched launched(std::span<const Bytes> buffers) const override {
    return read_launches(work_, buffers, stopwatch_.device_);
  }

 private:
  Stopwatch& stopwatch_;
  Graph graph_;
  std::vector<cudaGraphNode_t> work_;
  GraphExec executable_;
};

class Stopwatch::DirectCalls final : public TimedGraph {
 public:
  DirectCalls(Stopwatch& stopwatch, Enqueue work, Enqueue warmup)
      : stopwatch_(stopwatch), work_(std::move(work)), warmup_(std::move(warmup)) {}

  ~DirectCalls() override {
    if (launch_log == &launches_) launch_log = nullptr;  // its work has thrown
  }

  bool prepare() override {
    prepare_calls();
    return true;
  }

  // The GPU starts idle, or how much of the host's time shows would depend on what was queued.
  void enqueue() override {
    prepare_calls();
    if (warmup_) {
      warmup_();
      prepare_calls();
    }
    check(cudaDeviceSynchronize());
    stopwatch_.begin(cudaEventRecordDefault);
    if (!warmup_ && !std::exchange(has_run_, true)) launch_log = &launches_;
    if (work_) work_();
    launch_log = nullptr;
    check(cudaDeviceSynchronize());
    stopwatch_.end(cudaEventRecordDefault);
    stopwatch_.count_sample();
  }

  Launched launched(std::span<const Bytes> /*buffers*/) const override {
    Launched seen{.lacks_libraries = true};
    for (const KernelLaunch& launch : launches_)
      seen.kernels.push_back(launch.describe(stopwatch_.device_));
    return seen;
  }

 private:
  Stopwatch& stopwatch_;
  Enqueue work_, warmup_;
  bool has_run_ = false;
  std::vector<KernelLaunch> launches_;  // the launches of the first run, which is a check
};

Stopwatch::Stopwatch(const DeviceInfo& device)
    : device_(device), begin_(make_event()), end_(make_event()) {
  const TimestampLog empty{.log_ns = log_ns(), .log_size = Device::max_queued_graphs};
  check(cudaMemcpyAsync(timestamps(), &empty, sizeof empty, cudaMemcpyDefault, stream()));
  const std::string asked = to_lower(environment("GPUEXP_TIMER"));
  const std::vector<std::string> known{"globaltimer", "coarse", "events"};
  if (!asked.empty() && std::ranges::count(known, asked) == 0)
    throw InputError("GPUEXP_TIMER is '" + asked + "'" + suggest(asked, known));
  if (asked == "coarse") clock_.mask = ~1023ULL;
  timer_ = {"globaltimer", static_cast<double>(read_clocks().tick_ns)};
  by_events_ = asked == "events";
  clock_.vernier = timer_.tick_ns > coarsest_tick_ns && !by_events_ && asked != "globaltimer";
  if (by_events_) timer_.name = "events";
  if (clock_.vernier) timer_ = {"vernier", find_resolution_ns()};
  timer_.launch_floor_ns =
      stats::median(time([&] { launch_ramp(timestamps(), 0, 0, stream()); }, 15)) -
      stats::median(time({}, 15));
}

std::vector<double> Stopwatch::time(const Enqueue& work, int runs) {
  const auto graph = record(work);
  for (int run = 0; run < runs; ++run) graph->enqueue();
  return collect_ns();
}

// Spins that grow evenly, over more than a step of the clock, should read as a straight line. The
// resolution is the width of the band around that line that holds most readings, in the best of 3
// tries.
double Stopwatch::find_resolution_ns() {
  constexpr int steps = 64;
  constexpr double cycles_to_read_clock = 40;  // a step can be seen this late
  const int step_cycles = static_cast<int>(2e-3 * timer_.tick_ns * clock_mhz() / steps) + 1;
  double best_ns = timer_.tick_ns;
  for (int attempt = 0; attempt < 3; ++attempt) {
    std::vector<double> ns =
        time([&] { launch_ramp(timestamps(), step_cycles, steps, stream()); }, steps);
    std::vector<double> rises(steps / 2);
    for (int k = 0; k < steps / 2; ++k) rises[k] = ns[k + steps / 2] - ns[k];
    const double slope = 2 * stats::median(rises) / steps;
    for (int k = 0; k < steps; ++k) ns[k] -= slope * k;
    std::ranges::sort(ns);
    best_ns = std::min(best_ns, std::ceil(ns[steps - 1 - steps / 8] - ns[steps / 8]));
  }
  return std::max(best_ns, 1e3 * cycles_to_read_clock / clock_mhz());
}

ClockReading Stopwatch::read_clocks(double spin_s) {
  auto* reading = reinterpret_cast<ClockReading*>(reading_.get());
  launch_read_clocks(reading, clock_, std::llround(1e9 * spin_s), stream());
  check(cudaGetLastError());
  wait();
  return *reading;
}

std::unique_ptr<TimedGraph> Stopwatch::record(const Enqueue& work, const Enqueue& warmup) {
  return std::make_unique<CapturedGraph>(*this, work, warmup);
}

std::unique_ptr<TimedGraph> Stopwatch::call_directly(const Enqueue& work, const Enqueue& warmup) {
  return std::make_unique<DirectCalls>(*this, work, warmup);
}

void Stopwatch::begin(unsigned event_flags) {
  launch_timestamp(TimestampKind::ignored, timestamps(), clock_, stream());
  if (!by_events_) return launch_timestamp(TimestampKind::begin, timestamps(), clock_, stream());
  check(cudaEventRecordWithFlags(begin_.get(), stream(), event_flags));
}

void Stopwatch::end(unsigned event_flags) {
  if (!by_events_) return launch_timestamp(TimestampKind::end, timestamps(), clock_, stream());
  check(cudaEventRecordWithFlags(end_.get(), stream(), event_flags));
}

void Stopwatch::count_sample() {
  if (by_events_) {  // the next launch would overwrite the events
    wait();
    float elapsed_ms = 0;
    check(cudaEventElapsedTime(&elapsed_ms, begin_.get(), end_.get()));
    log_ns()[enqueued_ % Device::max_queued_graphs] = std::llround(1e6 * elapsed_ms);
  }
  ++enqueued_;
}

std::vector<double> Stopwatch::collect_ns() {
  wait();
  std::vector<double> times(enqueued_ - collected_);
  for (double& time : times)
    time = static_cast<double>(log_ns()[collected_++ % Device::max_queued_graphs]);
  return times;
}

}  // namespace gpuexp::backend::cuda
