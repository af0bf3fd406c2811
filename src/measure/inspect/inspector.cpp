#include "measure/inspect/inspector.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "measure/inspect/probes.h"
#include "stats/summary.h"
#include "support/text.h"

namespace gpuexp::measure {
namespace {

// Atomics that run in another order round differently, which is no race, so the rules are loosened.
std::vector<Rule> loosened(std::vector<Rule> rules, const std::vector<Buffer>& buffers) {
  constexpr double factor = 10;
  for (std::size_t k = 0; k < rules.size(); ++k) {
    if (!is_floating(buffers[k].type)) continue;
    const double usual = default_rtol(buffers[k].type);
    if (rules[k].rtol == 0 && rules[k].atol == 0) rules[k].atol.reset();
    rules[k].rtol = factor * std::max(rules[k].rtol, usual);
    if (rules[k].atol) *rules[k].atol *= factor;
  }
  return rules;
}

class Inspector {
 public:
  // `index` is that of the instrumented variant. Throws Unsupported.
  Inspector(Runner& runner, Examination& examination, std::size_t index, Measurements& measured)
      : runner_(runner),
        examination_(examination),
        measured_(measured),
        variant_(runner.task().variants[index]),
        origin_(runner.task().index_of(variant_.origin)),
        run_s_(time_of_origin_s()),
        runnable_(runner.load(variant_at(index), variant_.steps)),
        probes_(runner, variant_.steps, run_s_) {}

  void locate_fault() {
    runner_.workspace().restore();
    run(0);
    runner_.workspace().find_changes();
    runner_.check_guard_zones(runnable_.owner);
    if (const auto access = probes_.out_of_bounds_access())
      observe_fault(Check::fault_location, *access);
  }

  void inspect() {
    const auto start = std::chrono::steady_clock::now();
    const Examination::OtherRun undelayed = check(0, variant_.rules);
    if (const auto access = probes_.out_of_bounds_access())
      return observe_fault(Check::inspection, *access);
    take_counts();
    const std::vector<Rule> rules =
        probes_.saw_atomics() ? loosened(variant_.rules, runner_.task().buffers) : variant_.rules;
    constexpr int max_seeds = 18;
    const std::chrono::duration<double> budget(0.5 + 120 * run_s_);
    bool has_passed = false;
    int seeds = 0;
    for (; seeds < max_seeds; ++seeds) {
      if (seeds >= 2 && std::chrono::steady_clock::now() - start > budget) break;
      const unsigned seed = runner_.task().sampling.first_delay_seed + seeds;
      const Examination::OtherRun delayed = check(seed, rules);
      const auto wrong =
          probes_.out_of_bounds_access() ? probes_.out_of_bounds_access() : delayed.wrong;
      has_passed |= !wrong;
      // A result that is wrong in the same bits with and without delays comes from the
      // instrumenting.
      if (!wrong || (undelayed.wrong && delayed.checksum == undelayed.checksum)) continue;
      return observe_fault(
          Check::inspection,
          fmt::format(
              "a race: with the random delays of seed {0}, {1}; `--delays {0}` repeats them", seed,
              *wrong));
    }
    if (has_passed) {
      measured_.inspection->seeds = seeds;
    } else {
      measured_.inspection->gaps.emplace_back(
          "races, since its instrumented code gives other results");
    }
  }

 private:
  double time_of_origin_s() const {
    const auto origin = examination_.active().find(origin_);
    if (origin == examination_.active().end()) return 0;
    if (measured_.samples_ns.empty()) return origin->second.graph_s / origin->second.runs;
    return stats::median(measured_.samples_ns) / 1e9;
  }

  void observe_fault(Check check, const std::string& fault) {
    examination_.observe({variant_at(origin_), check, Outcome::failed, {Status::wrong, fault}});
  }

  void run(unsigned seed) {
    constexpr double first_call_s = 20;
    runner_.announce(runnable_.owner, first_call_s + 1000 * run_s_);
    probes_.arm(seed);
    runnable_.enqueue();
    runner_.device().finish();
    probes_.collect();
    runner_.copy_from_variables(runnable_);
    runner_.announce(runnable_.owner);
  }

  Examination::OtherRun check(unsigned seed, const std::vector<Rule>& rules) {
    return examination_.check_other(runnable_, rules, [&] { run(seed); });
  }

  void take_counts() {
    results::Inspection& found = measured_.inspection.emplace(probes_.findings());
    const auto& modules = runner_.task().modules;
    const auto calls_libraries = [&](const Call& call) {
      return modules.at(call.location.module).calls_libraries;
    };
    if (std::ranges::any_of(variant_.steps.calls, calls_libraries))
      found.gaps.emplace_back("the kernels of any library that it calls");
    if (found.lines.empty() && found.gaps.empty())
      found.gaps.emplace_back("its kernels, which are not compiled from its sources");
    if (measured_.work.bytes || !found.gaps.empty()) return;
    if (const double bytes = probes_.buffer_bytes(); bytes > 0) measured_.work.bytes = bytes;
    found.gave_bytes = measured_.work.bytes.has_value();
  }

  Runner& runner_;
  Examination& examination_;
  Measurements& measured_;  // of the origin
  const Task::Variant& variant_;
  std::size_t origin_;
  double run_s_;
  Runnable runnable_;
  Probes probes_;
};

// Returns the reason why an instrumented variant cannot run, if it is known beforehand.
std::optional<std::string> obstacle_to(const Task& task, std::size_t index,
                                       const Evidence& evidence) {
  if (const Observation* crash = find_crash(evidence, variant_at(index)))
    return fmt::format("its instrumented code failed ({})", crash->failure.reason);
  const auto& obstacle = task.variants[index].steps.obstacle;
  if (!obstacle) return std::nullopt;
  if (obstacle->status == Status::skipped) return obstacle->reason;
  return fmt::format("it does not compile instrumented ({})", split(obstacle->reason, '\n')[0]);
}

}  // namespace

void count_each(Runner& runner, Examination& examination, std::span<Measurements> measurements) {
  const Sampling& sampling = runner.task().sampling;
  const auto [run_s, instrumented_run_s] = *sampling.counting;
  // A cure may turn a loop endless, so it gets little more time than the unchanged code took.
  const double limit_s =
      instrumented_run_s > 0 ? 1 + 10 * instrumented_run_s : sampling.timeout_s + 1000 * run_s;
  for (std::size_t i = 0; i < measurements.size() && examination.is_set_up(); ++i) {
    const Task::Variant& variant = runner.task().variants[i];
    if (variant.role != Role::instrumented || examination.status_of(i) != Status::ok) continue;
    try {
      const Runnable runnable = runner.load(variant_at(i), variant.steps);
      Probes probes(runner, variant.steps, run_s);
      runner.workspace().restore();
      probes.arm(0);
      runner.announce(runnable.owner,
                      limit_s + variant.steps.traits.loading_s - sampling.timeout_s);
      const auto start = std::chrono::steady_clock::now();
      runnable.enqueue();
      runner.device().finish();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      runner.announce(runnable.owner);
      probes.collect();
      measurements[i].counted_run.emplace(probes.counted_run()).seconds = taken.count();
    } catch (const backend::Unsupported& error) {
      examination.observe({.subject = variant_at(i), .failure = error.failure()});
    }
    runner.workspace().find_changes();
  }
}

void inspect(Runner& runner, Examination& examination, const Evidence& evidence,
             std::span<Measurements> measurements) {
  const Task& task = runner.task();
  for (std::size_t i = 0; i < task.variants.size() && examination.is_set_up(); ++i) {
    if (task.variants[i].role != Role::instrumented) continue;
    const std::size_t origin = task.index_of(task.variants[i].origin);
    const Status status = examination.status_of(origin);
    if (status != Status::ok && status != Status::wrong && status != Status::crashed) continue;
    std::optional<std::string> obstacle = obstacle_to(task, i, evidence);
    try {
      if (!obstacle) {
        Inspector inspector(runner, examination, i, measurements[origin]);
        status == Status::ok ? inspector.inspect() : inspector.locate_fault();
      }
    } catch (const backend::Unsupported& error) {
      runner.workspace().find_changes();
      obstacle = fmt::format("its instrumented code cannot run ({})", error.what());
    }
    if (obstacle)
      measurements[origin].inspection = {.gaps = {"the whole variant, since " + *obstacle}};
  }
  runner.announce_idle();
}

}  // namespace gpuexp::measure
