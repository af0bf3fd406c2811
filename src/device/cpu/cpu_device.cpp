#include "device/cpu/cpu_device.h"

#include <unistd.h>

#include <chrono>
#include <cstring>
#include <utility>

#include "device/cpu/grid_runner.h"
#include "device/library.h"

namespace gpuexp::device {
namespace {

class CpuDevice final : public Device {
 public:
  Timer timer() const override { return {"cpu", 1}; }

  Memory allocate(std::int64_t size_bytes) override { return allocate_fenced(size_bytes); }

  void transfer(void* to, const void* from, std::int64_t size_bytes) override {
    std::memcpy(to, from, size_bytes);
  }

  void enqueue(const Pass& pass) override { run_on_host(pass); }
  Tally tally(const Pass& pass) override { return run_on_host(pass); }

  // Its times decide nothing, so they need no cold cache.
  void evict_cache() override {}

  void* address_of(const compile::Variable& variable) override {
    return address_in_library(variable);
  }

  void run(const Invocation& call) override {
    if (call.kind == plan::CallKind::host) throw Unsupported("needs a GPU: a host function");
    if (call.launch.cooperative) throw Unsupported("needs a GPU: a cooperative launch");
    runner_.run(call);
  }

  std::unique_ptr<Bracket> record(std::span<const Invocation> calls) override {
    return std::make_unique<TimedCalls>(*this, calls);
  }

  std::vector<double> collect_ns() override { return std::exchange(times_ns_, {}); }

 private:
  class TimedCalls final : public Bracket {
   public:
    TimedCalls(CpuDevice& device, std::span<const Invocation> calls)
        : device_(device), calls_(calls.begin(), calls.end()) {}

    void enqueue() override {
      using Clock = std::chrono::steady_clock;
      const Clock::time_point start = Clock::now();
      for (const Invocation& call : calls_) device_.run(call);
      const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
      device_.times_ns_.push_back(taken.count());
    }

   private:
    CpuDevice& device_;
    std::vector<Invocation> calls_;
  };

  GridRunner runner_;
  std::vector<double> times_ns_;
};

}  // namespace

DeviceInfo cpu_info() {
  return {.kind = DeviceKind::cpu,
          .name = "cpu",
          .arch = "cpu",
          .sm_count = 2,
          .l2_bytes = 1 << 20,
          .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
          .peak_bytes_per_s = 0,
          .max_shared_bytes_per_block = cpu::max_shared_bytes};
}

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace gpuexp::device
