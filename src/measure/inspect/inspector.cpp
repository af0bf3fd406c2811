#include "measure/inspect/inspector.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "measure/inspect/probes.h"
#include "stats/summary.h"

namespace gpuexp::measure {
namespace {

// Atomics in another order round otherwise, which is no race.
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
  // Throws Unsupported.
  Inspector(Runner& runner, Examination& examination, results::Row& row, std::size_t index)
      : runner_(runner),
        examination_(examination),
        row_(row),
        index_(index),
        variant_(runner.task().variants[index]),
        run_s_(row.status != Status::ok ? 0
               : row.samples_ns.empty()
                   ? examination.field().at(index).run_s / examination.field().at(index).runs
                   : stats::median(row.samples_ns) / 1e9),
        runnable_(runner.load(inspection_of(index), variant_.instrumented.calls)),
        probes_(runner, variant_.instrumented.calls, run_s_) {}

  void look_for_stray() {
    runner_.workspace().restore();
    run(0);
    runner_.workspace().find_changes();
    runner_.refuse_stray_writes(runnable_.owner);
    const auto stray = probes_.stray();
    if (stray && row_.reason.find(stray->substr(0, stray->find(' ') + 1)) == std::string::npos)
      row_.reason += "; " + *stray;
  }

  void inspect() {
    const auto start = std::chrono::steady_clock::now();
    const Examination::Outcome calm = check(0, variant_.rules);
    if (const auto stray = probes_.stray()) return examination_.reject(index_, *stray);
    take_counts();
    const std::vector<Rule> rules =
        probes_.saw_atomics() ? loosened(variant_.rules, runner_.task().buffers) : variant_.rules;
    constexpr int most_seeds = 18;
    const std::chrono::duration<double> budget(0.5 + 120 * run_s_);
    bool has_passed = false;
    int seeds = 0;
    for (; seeds < most_seeds; ++seeds) {
      if (seeds >= 2 && std::chrono::steady_clock::now() - start > budget) break;
      const unsigned seed = runner_.task().first_delays + seeds;
      const Examination::Outcome delayed = check(seed, rules);
      const auto wrong = probes_.stray() ? probes_.stray() : delayed.wrong;
      has_passed |= !wrong;
      // What is wrong to the same bit whatever the timing is the instrumented code's own doing.
      if (!wrong || (calm.wrong && delayed.checksum == calm.checksum)) continue;
      return examination_.reject(
          index_,
          fmt::format(
              "a race: with the random delays of seed {0}, {1}; `--delays {0}` repeats them", seed,
              *wrong));
    }
    if (has_passed) {
      row_.inspection->seeds = seeds;
    } else {
      row_.inspection->gaps.emplace_back("races, since its instrumented code gives other results");
    }
  }

 private:
  void run(unsigned seed) {
    constexpr double first_call_s = 20;
    runner_.announce(runnable_.owner, first_call_s + 1000 * run_s_);
    probes_.arm(seed);
    runnable_.enqueue();
    runner_.device().finish();
    probes_.collect();
    runner_.announce(runnable_.owner);
  }

  Examination::Outcome check(unsigned seed, const std::vector<Rule>& rules) {
    return examination_.check_other(runnable_, rules, [&] { run(seed); });
  }

  void take_counts() {
    results::Inspection& found = row_.inspection.emplace(probes_.findings());
    const auto& modules = runner_.task().modules;
    const auto calls_libraries = [&](const Call& call) {
      return modules.at(call.location.module).calls_libraries;
    };
    if (std::ranges::any_of(variant_.instrumented.calls, calls_libraries))
      found.gaps.emplace_back("the kernels of any library that it calls");
    if (found.lines.empty() && found.gaps.empty())
      found.gaps.emplace_back("its kernels, which are not compiled from its sources");
    if (row_.work.bytes || !found.gaps.empty()) return;
    if (const double bytes = probes_.buffer_bytes(); bytes > 0) row_.work.bytes = bytes;
    found.gave_bytes = row_.work.bytes.has_value();
  }

  Runner& runner_;
  Examination& examination_;
  results::Row& row_;
  std::size_t index_;
  const Task::Variant& variant_;
  double run_s_;
  Runnable runnable_;
  Probes probes_;
};

}  // namespace

bool is_inspected(const Task& task, const results::Point& record, std::size_t row) {
  const Status status = record.rows[row].status;
  return !task.variants[row].instrumented.empty() &&
         (status == Status::ok || status == Status::wrong || status == Status::crashed);
}

void inspect(Runner& runner, Examination& examination, const Failures& failures,
             results::Point& record) {
  if (!examination.is_set_up()) return;
  for (std::size_t i = 0; i < record.rows.size(); ++i) {
    if (!is_inspected(runner.task(), record, i)) continue;
    results::Row& row = record.rows[i];
    const auto leave_out = [&](const std::string& why) {
      if (row.status == Status::ok) row.inspection = {.gaps = {"any of it, since " + why}};
    };
    if (const auto& obstacle = runner.task().variants[i].instrumented.obstacle) {
      leave_out(obstacle->reason);
    } else if (const auto failure = failures.find(inspection_of(i)); failure != failures.end()) {
      leave_out(fmt::format("its instrumented code failed ({})", failure->second.reason));
    } else {
      try {
        Inspector inspector(runner, examination, row, i);
        row.status == Status::ok ? inspector.inspect() : inspector.look_for_stray();
      } catch (const backend::Unsupported& error) {
        runner.workspace().find_changes();
        leave_out(fmt::format("its instrumented code cannot run ({})", error.what()));
      }
    }
  }
  runner.announce_idle();
}

}  // namespace gpuexp::measure
