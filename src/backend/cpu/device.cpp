#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "backend/cpu/cpu.h"
#include "backend/cpu/grid_runner.h"
#include "backend/library.h"
#include "backend/python/expression.h"

namespace gpuexp::backend::cpu {
namespace {

struct Kernel final : LoadedCall {
  Kernel(GridRunner& on, const Call& of, std::span<void* const> buffers)
      : runner(on), call(of), arguments(of, buffers) {}
  void enqueue() override { runner.run(call, arguments.pointers()); }

  GridRunner& runner;
  const Call& call;
  Arguments arguments;
};

struct TimedWork final : TimedGraph {
  TimedWork(Enqueue timed, Enqueue untimed, std::vector<double>& log)
      : work(std::move(timed)), warmup(std::move(untimed)), times_ns(log) {}
  void enqueue() override {
    if (warmup) warmup();
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    if (work) work();
    times_ns.push_back(std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }

  Enqueue work, warmup;
  std::vector<double>& times_ns;
};

class CpuDevice final : public Device {
 public:
  Timer timer() const override { return {"cpu", 1}; }

  Memory allocate(std::int64_t size_bytes) override { return allocate_fenced(size_bytes); }

  void transfer(void* to, const void* from, std::int64_t size_bytes) override {
    std::memcpy(to, from, size_bytes);
  }

  void enqueue(const Pass& pass) override { run_on_host(pass); }
  std::vector<Tally> tally_each(std::span<const Pass> passes) override {
    std::vector<Tally> tallies(passes.size());
    std::ranges::transform(passes, tallies.begin(), run_on_host);
    return tallies;
  }

  void perturb_state(int check) override { runner_.perturbed = check % 2 == 1; }

  void* address_of(const Variable& variable) override { return address_in_library(variable); }

  std::unique_ptr<LoadedCall> load(const Call& call, std::span<void* const> buffers) override {
    if (call.python) return python::load(call, buffers);
    if (call.launch.cooperative)
      throw Unsupported(
          "needs a GPU: a cooperative launch; if the kernel never syncs its grid, remove "
          "`cooperative` to check it here");
    return std::make_unique<Kernel>(runner_, call, buffers);
  }

  std::unique_ptr<TimedGraph> record(const Enqueue& work, const Enqueue& warmup) override {
    return std::make_unique<TimedWork>(work, warmup, times_ns_);
  }

  std::vector<double> collect_ns() override {
    runner_.perturbed = false;
    return std::exchange(times_ns_, {});
  }

  void reset() override { python::reset(); }

 private:
  GridRunner runner_;
  std::vector<double> times_ns_;
};

}  // namespace

std::unique_ptr<Device> make_device() { return std::make_unique<CpuDevice>(); }

}  // namespace gpuexp::backend::cpu
