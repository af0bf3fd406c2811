#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "measure/scripted_device.h"
#include "measure/trial.h"
#include "measure/workspace.h"
#include "stats/verdict.h"

namespace gpuexp::measure {
namespace {

class Measuring : public testing::Test {
 protected:
  // A variant that writes the right answer to the one output, and takes what `time_ns` says.
  void add(const std::string& name, const std::function<double()>& time_ns) {
    add_kernel(name, [time_ns](int* out) { return *out = 1, time_ns(); });
  }
  void add(const std::string& name, double time_ns) {
    add(name, [time_ns] { return time_ns; });
  }

  void add_kernel(const std::string& name, std::function<double(int*)> kernel) {
    device.kernels[name] = std::move(kernel);
    task.variants.push_back({.name = name,
                             .family = name,
                             .steps = {{{.function = name, .patches = {{}}}}},
                             .rules = {{}}});
  }

  results::Point measure(const Evidence& crashes = {}) {
    return result_of(task, run_trial(device, unpack_task(pack(task)), crashes, {},
                                     [&](const Activity& now) { blamed = now.owner; }));
  }

  static Observation crash_of(Owner owner, const Failure& failure = {}) {
    return {owner, Check::crash, Outcome::failed, failure};
  }

  std::ptrdiff_t runs_of(const std::string& name) const {
    return std::ranges::count(device.log, name);
  }

  // Takes `time_ns`, give or take a fifth.
  std::function<double()> noisy(double time_ns) {
    return [this, time_ns] { return time_ns * std::uniform_real_distribution(0.8, 1.2)(random); };
  }

  ScriptedDevice device;
  Task task{.baseline = "a", .buffers = {{"out", ElementType::int32, 1}}};
  Owner blamed = nobody;
  std::mt19937 random{1};
};

TEST_F(Measuring, AClearDifferenceStopsAtTheFirstLookWithTheEmptyGraphTakenOff) {
  add("a", 10'000);
  add("b", 20'000);
  const results::Point record = measure();
  EXPECT_EQ(record.rows[0].samples_ns, std::vector<double>(16, 10'000));
  EXPECT_EQ(record.rows[1].samples_ns, std::vector<double>(16, 20'000));
  EXPECT_DOUBLE_EQ(record.error_rate, 0.002);
}

TEST_F(Measuring, NoiseGoesOnToTheLastLookWithoutThoseThatAreSettled) {
  add("a", 10'000);
  add("b", noisy(10'000));
  for (const char* slow : {"c", "d", "e"}) add(slow, 90'000);
  const results::Point record = measure();
  EXPECT_EQ(record.rows[0].samples_ns.size(), 256);
  EXPECT_EQ(record.rows[1].samples_ns.size(), 256);
  EXPECT_EQ(record.rows[2].samples_ns.size(), 16);
}

TEST_F(Measuring, ADifferenceOnTheMarginStopsOnceItIsKnownToATick) {
  add("a", 1600);
  add("b", [runs = 0]() mutable { return 1664 + 32 * (++runs % 2); });
  EXPECT_EQ(measure().rows[1].samples_ns.size(), 64);
}

TEST_F(Measuring, EliminatingDropsTheSlowEarlyAndTimesNoBaseline) {
  add("a", 1000);
  task.variants[0].is_timed = false;
  for (const int us : {5000, 200, 130, 110, 100}) add(std::to_string(us), 1000 * us);
  task.sampling.mode = Sampling::Mode::eliminating;
  const auto rounds = [&] {
    std::vector<std::size_t> counts;
    for (const results::Row& row : measure().rows) counts.push_back(row.samples_ns.size());
    return counts;
  };
  EXPECT_EQ(rounds(), (std::vector<std::size_t>{0, 1, 2, 5, 10, 10}));
  EXPECT_EQ(runs_of("5000"), 2);  // and its first check
  task.sampling.best_ns = 60'000;
  EXPECT_EQ(rounds(), (std::vector<std::size_t>{0, 1, 2, 2, 2, 2}));
  task.sampling.fix_repetitions(4);
  EXPECT_EQ(rounds(), (std::vector<std::size_t>{0, 4, 4, 4, 4, 4}));
}

TEST_F(Measuring, ASlowBaselineStillGivesTheAnswersOfItsBatch) {
  add("a", 1e7);
  add("b", 1e4);
  task.sampling.mode = Sampling::Mode::eliminating;
  Task elsewhere = task;
  device.kernels["tail"] = [](int* out) { return *out = 2, 1e4; };
  elsewhere.variants[1].steps.calls[0].function = "tail";
  task.checks = {elsewhere};
  const results::Point record = measure();
  EXPECT_EQ(record.rows[0].samples_ns.size(), 1);
  EXPECT_EQ(record.rows[1].status, Status::wrong);
}

TEST_F(Measuring, ASpentBudgetStillGivesTenRounds) {
  task.sampling.budget_s = 1e-12;
  add("a", noisy(10'000));
  EXPECT_EQ(measure().rows[0].samples_ns.size(), 10);
}

TEST_F(Measuring, FixedRepetitionsAreOneLookAndWarmUpRunsAreNotSamples) {
  task.sampling = {.mode = Sampling::Mode::fixed,
                   .warmup = 4,
                   .repetitions = 5000};  // more than one batch holds
  add("a", [runs = 0.0]() mutable { return ++runs; });
  const results::Point record = measure();
  ASSERT_EQ(record.rows[0].samples_ns.size(), 5000);
  EXPECT_EQ(record.rows[0].samples_ns.front(), 6);  // after the check and the warm-up
  EXPECT_TRUE(std::ranges::is_sorted(record.rows[0].samples_ns));
  EXPECT_EQ(record.error_rate, stats::error_rate);
}

TEST_F(Measuring, EachRoundRunsEveryVariantOnceInAFreshOrder) {
  task.sampling = {.mode = Sampling::Mode::fixed, .warmup = 0, .repetitions = 100};
  add("a", 1000);
  add("b", 1000);
  measure();
  std::erase(device.log, "evict");
  std::set<std::vector<std::string>> orders;
  for (auto round = device.log.begin() + 2; round < device.log.begin() + 300; round += 3) {
    EXPECT_EQ(std::set(round, round + 3), (std::set<std::string>{"", "a", "b"}));
    orders.emplace(round, round + 3);
  }
  EXPECT_EQ(orders.size(), 6);
}

TEST_F(Measuring, EveryRunStartsFromPoisonAndItsOwnStateOfTheCache) {
  add("a", 1000);
  add_kernel("b", [&](int* out) {
    EXPECT_NE(std::ranges::count(poisons, static_cast<std::uint16_t>(*out)), 0);
    const bool warm = device.log.size() > 1 && device.log.end()[-2] == "warm";
    return *out = 1, warm ? 1000 : 2000;
  });
  task.variants[1].cache = Cache::warm;
  const results::Row row = measure().rows[1];
  EXPECT_EQ(row.status, Status::ok);
  EXPECT_EQ(row.samples_ns, std::vector<double>(16, 1000));
  EXPECT_EQ(runs_of("warm"), runs_of("b") - 3);  // the checks are not timed
}

TEST_F(Measuring, ALoopGivesTheTimeOfOneRunAmongMany) {
  add("a", 20'000);
  task.variants[0].cache = Cache::loop;
  EXPECT_EQ(measure().rows[0].samples_ns, std::vector<double>(16, 20'000));
  EXPECT_GT(runs_of("a"), 16 * 24);
}

TEST_F(Measuring, AWrongVariantIsNeverTimed) {
  add("a", 1000);
  add_kernel("b", [](int* out) { return *out = 2; });
  EXPECT_EQ(measure().rows[1].status, Status::wrong);
  EXPECT_EQ(runs_of("b"), 1);
}

TEST_F(Measuring, AVariantThatGoesWrongLaterLosesItsSamples) {
  add("a", 1000);
  add_kernel("b", [&](int* out) { return *out = runs_of("b") < 10 ? 1 : 2, 1000; });
  const results::Row row = measure().rows[1];
  EXPECT_EQ(row.status, Status::wrong);
  EXPECT_TRUE(row.reason.starts_with("right at first"));
  EXPECT_TRUE(row.samples_ns.empty());
}

TEST_F(Measuring, AStrayWriteInABatchIsTracedByRunningSingly) {
  add("a", 1000);
  add_kernel("b", [&](int* out) { return out[runs_of("b") % 7 == 0 ? 1 : 0] = 1, 1000; });
  EXPECT_THROW(measure(), OutOfBoundsWrite);
  EXPECT_EQ(blamed, several_variants);
  device.log.clear();
  EXPECT_THROW(measure({crash_of(several_variants)}), OutOfBoundsWrite);
  EXPECT_EQ(blamed, variant_at(1));

  device.log.clear();
  const results::Point record =
      measure({crash_of(several_variants), crash_of(variant_at(1), {Status::wrong, "strays"})});
  EXPECT_EQ(record.rows[0].samples_ns.size(), 16);
  EXPECT_TRUE(record.rows[0].notes.empty());
  EXPECT_EQ(record.rows[1].reason, "strays");
  EXPECT_EQ(runs_of("b"), 0);
}

// Each variant's time depends on its input, and some gain by having seen that input before.
TEST_F(Measuring, HostCodeThatGainsFromSeenInputsIsWrongAndNoiseIsNot) {
  const std::vector<expr::Instruction> random_number{{static_cast<int>(expr::Op::rand), 0}};
  task.buffers = {{"x", ElementType::float32, 1, expr::Program{random_number}}};
  task.sampling.detects_replays = true;
  std::vector<bool> gains;
  for (int k = 0; k < 40; ++k) {
    const double share_of_time = gains.emplace_back(k % 2 == 1) ? 0.02 * k : 1;
    add_kernel(std::to_string(k), [=, this, seen = std::set<int>()](const int* x) mutable {
      const double noise = std::uniform_real_distribution(0.95, 1.05)(random);
      return (1 + *x % 3) * 1e5 * noise * (seen.insert(*x).second ? 1 : share_of_time);
    });
    task.variants.back().steps.traits.runs_host_code = true;
  }
  const results::Point record = measure();
  for (std::size_t k = 0; k < gains.size(); ++k) {
    EXPECT_EQ(record.rows[k].status, gains[k] ? Status::wrong : Status::ok) << k;
    EXPECT_EQ(record.rows[k].reason.starts_with("replays earlier work"), gains[k]) << k;
  }
}

// A cache preference makes every kernel four times slower, and what `setup` sets twice as fast.
TEST_F(Measuring, AVariantRunsUnderItsOwnSettingsAndSetupsInAnyOrder) {
  const auto time_ns = [this] {
    return 1e4 * (device.context.cache_preference == 1 ? 4 : 1) /
           (device.context.l2_fetch_bytes == 32 ? 2 : 1);
  };
  add("a", time_ns);
  add("b", time_ns);
  add("prefers", [&] { return device.context.cache_preference = 1, time_ns(); });
  device.kernels["prepare"] = [this](int*) { return device.context.l2_fetch_bytes = 32, 0; };
  task.traits = task.variants[1].steps.traits =
      task.variants[2].steps.traits = {.runs_host_code = true};
  task.setup = {.calls = {{.function = "prepare"}}, .traits = task.traits};
  task.setup_copies = {task.setup};
  for (int order = 0; order < 12; ++order) {
    std::ranges::shuffle(task.variants, random);
    task.baseline = task.variants[0].name;
    device.context = {};
    for (const results::Row& row : measure().rows) {
      EXPECT_TRUE(row.checked && row.weak.empty()) << row.name;
      EXPECT_EQ(row.samples_ns, std::vector<double>(16, row.name == "prefers" ? 2e4 : 5e3));
    }
  }
  EXPECT_EQ(runs_of("prepare"), 12 * 2 * 2);  // in two libraries, for two input sets
}

TEST_F(Measuring, AFailedBatchWithNoCulpritIsNoted) {
  add("a", 1000);
  const results::Row row =
      measure({crash_of(several_variants, {Status::crashed, "a fault"})}).rows[0];
  ASSERT_EQ(row.notes.size(), 1);
  EXPECT_NE(row.notes[0].find("(a fault)"), std::string::npos);
}

}  // namespace
}  // namespace gpuexp::measure
