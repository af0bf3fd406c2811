// Timing under a power limit, beside another process, and in loops that restore a buffer.
#include <gtest/gtest.h>

#include <algorithm>

#include "measure/scripted_device.h"
#include "measure/trial.h"
#include "results/judge.h"

namespace gpuexp::measure {
namespace {

// The clock falls by a fifth once the power, smoothed over 20 ms, passes 700 W, and comes back
// 0.1 s after it is under that again.
class LimitedGpu : public ScriptedDevice {
 public:
  static constexpr double full_mhz = 2000, limit_watts = 700, idle_watts = 100;
  double elapsed_s = 0;
  bool has_meter = true;
  bool is_shared = false;

  LimitedGpu() { rested_clock_mhz = full_mhz; }

  // Returns the time of work that takes `ns` and draws `watts` at the full clock.
  double work(double ns, double watts) {
    const double time_ns = ns * full_mhz / clock_mhz();
    pass(time_ns / 1e9, watts);
    return is_shared && time_ns > 2e6 ? 3 * time_ns : time_ns;
  }

  std::optional<backend::GpuState> watch(double seconds) override {
    pass(std::max(seconds, 20e-6), idle_watts);
    return backend::GpuState{clock_mhz(), is_shared && seconds > 2e-3 ? 0.6 : 0};
  }
  std::vector<std::string> other_processes() override { return {"train (pid 7)"}; }
  std::optional<double> watts_during(const std::function<void()>& work) override {
    if (!has_meter) throw backend::Unsupported("there is no meter");
    const double before_s = elapsed_s, before_joules = joules_;
    work();
    if (elapsed_s - before_s < 0.2) return std::nullopt;
    return (joules_ - before_joules) / (elapsed_s - before_s);
  }

 private:
  double clock_mhz() const { return elapsed_s < throttled_until_s_ ? 0.8 * full_mhz : full_mhz; }
  void pass(double seconds, double watts) {
    joules_ += seconds * (clock_mhz() < full_mhz ? std::min(watts, limit_watts) : watts);
    elapsed_s += seconds;
    smoothed_watts_ += (watts - smoothed_watts_) * (1 - std::exp(-seconds / 0.02));
    if (smoothed_watts_ > limit_watts) throttled_until_s_ = elapsed_s + 0.1;
  }

  double smoothed_watts_ = idle_watts;
  double throttled_until_s_ = 0;
  double joules_ = 0;
};

class Timing : public testing::Test {
 protected:
  void add_kernel(const std::string& name, Cache cache, std::function<double(int*)> kernel) {
    gpu.kernels[name] = std::move(kernel);
    task.variants.push_back({.name = name,
                             .cache = cache,
                             .steps = {{{.function = name, .patches = {{}}}}},
                             .rules = {{}}});
    task.baseline = task.variants[0].name;
  }
  void add(const std::string& name, Cache cache, double ns, double watts) {
    add_kernel(name, cache, [=, this](int* out) { return *out = 1, gpu.work(ns, watts); });
  }

  results::Point measure() {
    return result_of(task, run_trial(gpu, task, {}, {}, [](const Activity&) {}));
  }
  static double median_ns(const results::Row& row) { return stats::median(row.samples_ns); }

  LimitedGpu gpu;
  Task task{.buffers = {{"out", ElementType::int32, 1}}};
};

TEST_F(Timing, AHotRivalSlowsNoColdSample) {
  add("light", Cache::cold, 5e4, 200);
  add("hot", Cache::cold, 1.5e6, 900);
  add("hot_and_long", Cache::cold, 1e8, 900);
  const results::Point point = measure();
  EXPECT_EQ(point.rows[0].samples_ns, std::vector<double>(16, 5e4));
  EXPECT_EQ(point.rows[1].samples_ns, std::vector<double>(16, 1.5e6));
  EXPECT_TRUE(point.rested);
  EXPECT_EQ(std::ranges::min(point.clocks_mhz), LimitedGpu::full_mhz);
}

TEST_F(Timing, OnlyALoopAtThePowerLimitIsTimedInStretches) {
  add("hot", Cache::loop, 2e5, 900);
  add("light", Cache::loop, 5e4, 400);
  const results::Point point = measure();
  EXPECT_EQ(point.rows[0].samples_ns, std::vector<double>(16, 2.5e5));
  EXPECT_EQ(point.rows[0].sustained_clock_mhz, 1600);
  EXPECT_EQ(point.rows[1].samples_ns, std::vector<double>(16, 5e4));
  EXPECT_FALSE(point.rows[1].sustained_clock_mhz);
  const auto contrast = results::judge(point, h100(), gpu.timer()).rows[1].contrast;
  EXPECT_EQ(contrast->verdict, stats::Verdict::faster);
  EXPECT_EQ(contrast->speedup.value, 5);
}

TEST_F(Timing, ALoopThatIsBarelyOverTheLimitGetsNoLeadOverAHotterRival) {
  add("hot", Cache::loop, 2e5, 900);
  add("barely", Cache::loop, 2e5, 701);
  for (const results::Row& row : measure().rows) EXPECT_EQ(median_ns(row), 2.5e5) << row.name;
}

TEST_F(Timing, EightHotLoopsTakeUnderFortySecondsOfTheGpu) {
  for (int k = 0; k < 8; ++k) add(std::to_string(k), Cache::loop, 2e5 * (k + 1), 900);
  task.sampling.budget_s = 1e-9;  // the budget counts real time, of which this GPU takes none
  for (const results::Row& row : measure().rows) EXPECT_EQ(row.samples_ns.size(), 10);
  EXPECT_LT(gpu.elapsed_s, 38);
}

TEST_F(Timing, EnergyIsOfASustainedLoopWhateverTheCacheMode) {
  add("hot", Cache::cold, 2e5, 900);
  add("light", Cache::loop, 5e5, 300);
  task.sampling.measures_energy = true;
  const results::Point point = measure();
  EXPECT_EQ(median_ns(point.rows[0]), 2e5);
  const results::Judgement judgement = results::judge(point, h100(), gpu.timer());
  EXPECT_NEAR(judgement.rows[0].joules->value, 700 * 2.5e-4, 1e-3);
  EXPECT_NEAR(judgement.rows[1].joules->value, 300 * 5e-4, 1e-3);
  EXPECT_NEAR(*judgement.rows[1].watts, 300, 1);
  EXPECT_TRUE(judgement.rows[1].least_energy && !judgement.rows[0].least_energy);
}

TEST_F(Timing, WithoutAMeterTheRowSaysSoAndIsTimed) {
  add("a", Cache::cold, 2e5, 300);
  task.sampling.measures_energy = true;
  gpu.has_meter = false;
  const results::Row row = measure().rows[0];
  EXPECT_EQ(median_ns(row), 2e5);
  EXPECT_EQ(row.notes, std::vector<std::string>{"no energy: there is no meter"});
}

TEST_F(Timing, OnlyLongRowsAreTimeSlicedByAnotherProcess) {
  add("short", Cache::cold, 2e5, 200);
  add("short_loop", Cache::loop, 2e4, 200);
  add("long", Cache::cold, 4e6, 200);
  EXPECT_EQ(measure().rows[2].time_sliced_by, "");
  gpu.is_shared = true;
  const results::Point point = measure();
  EXPECT_EQ(point.rows[0].time_sliced_by + point.rows[1].time_sliced_by, "");
  EXPECT_EQ(point.rows[2].time_sliced_by, "train (pid 7)");
}

TEST_F(Timing, AClockThatNeverComesBackIsWaitedForOnce) {
  add("a", Cache::cold, 1e4, 200);
  gpu.rested_clock_mhz = 2500;
  EXPECT_EQ(median_ns(measure().rows[0]), 1e4);
  EXPECT_LT(gpu.elapsed_s, 0.6);
}

// The kernel adds to one element of a large buffer, and would be slow if that were not put back.
TEST_F(Timing, ATimedLoopPutsBackOnlyTheLinesThatChange) {
  constexpr int size = 1 << 16;
  const std::vector<expr::Instruction> index{{static_cast<int>(expr::Op::index), 0}};
  task.buffers = {{"x", ElementType::int32, size, expr::Program{index}}};
  int unrestored_runs = 0;
  int runs = 0;
  add_kernel("a", Cache::loop, [&](int* x) {
    unrestored_runs += x[size - 1] == -1;
    if (++runs == 5) x[size - 1] = -1;  // in the first sample, and in no list of lines
    return x[5000]++ == 5000 ? 1e5 : 9e5;
  });
  task.sampling = {.mode = Sampling::Mode::fixed, .warmup = 0, .repetitions = 4};
  gpu.rested_clock_mhz = 0;
  EXPECT_EQ(measure().rows[0].samples_ns, std::vector<double>(4, 1e5));
  EXPECT_GT(unrestored_runs, 0);
}

}  // namespace
}  // namespace gpuexp::measure
