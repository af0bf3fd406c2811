#include "measure/trial.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/check/decision.h"
#include "measure/check/examination.h"
#include "measure/inspect/inspector.h"
#include "measure/timing/timing.h"

namespace gpuexp::measure {
namespace {

void read_counters(Runner& runner, const ActiveVariants& active, const Counters& counters,
                   TrialReport& report) {
  constexpr double allowance_s = 30;
  for (const auto& [i, runnable] : active) {
    Measurements& measured = report.variants[i];
    const auto work = [&counted = runnable] { counted.enqueue(); };
    const auto prepare = [&, &counted = runnable] {
      runner.announce(counted.owner, allowance_s);
      runner.stage(counted);
    };
    try {
      if (!counters.denied.empty()) throw backend::Unsupported(counters.denied);
      const auto values = runner.device().count(work, counters.metrics, prepare);
      for (std::size_t k = 0; k < values.size(); ++k)
        measured.counters.emplace_back(counters.metrics[k], values[k]);
    } catch (const backend::Unsupported& error) {
      measured.notes.push_back(fmt::format("no counters: {}", error.what()));
    }
  }
}

// Returns each variant's status so far. A variant that the sampler dropped is checked no further.
std::vector<Status> statuses_of(const Task& task, const TrialReport& report) {
  std::vector<Status> statuses;
  for (const Decision& decision : decide(task, report.evidence).variants)
    statuses.push_back(report.variants[statuses.size()].dropped ? Status::skipped
                                                                : decision.status);
  return statuses;
}

// Checks the variants at the point, where it also times them, or at one entry of `check_at`.
void examine(backend::Device& device, const Task& point, std::size_t check_at,
             const Counters& counters, const Announce& announce, TrialReport& report) {
  const Task& task = check_at == 0 ? point : point.checks[check_at - 1];
  std::vector<Status> statuses = statuses_of(point, report);
  if (std::ranges::count(statuses, Status::ok) == 0) return;
  std::vector<Measurements> unreported(task.variants.size());
  std::vector<Measurements>& measurements = check_at == 0 ? report.variants : unreported;
  const auto announce_here = [&](Activity activity) {
    activity.check_at = check_at;
    announce(activity);
  };
  device.reset();
  try {
    Runner runner(device, task, announce_here);
    Examination examination(runner, check_at, std::move(statuses), report.evidence, measurements);
    if (task.sampling.counting) {
      count_each(runner, examination, measurements);
      return announce({});
    }
    examination.before_timing();
    if (check_at == 0) time_variants(runner, examination.active(), report);
    if (check_at == 0 && !counters.metrics.empty())
      read_counters(runner, examination.active(), counters, report);
    inspect(runner, examination, report.evidence, measurements);
    if (!task.sampling.skips_checks) examination.after_timing();
  } catch (const backend::Unsupported& error) {
    report.evidence.push_back({.failure = error.failure(), .check_at = check_at});
  }
  announce({});
}

TrialReport check_and_time(backend::Device& device, const Task& task, const Evidence& earlier,
                           const Counters& counters, const Announce& announce) {
  TrialReport report = starting_report(task);
  report.evidence.insert(report.evidence.end(), earlier.begin(), earlier.end());
  for (std::size_t check_at = 0; check_at <= task.checks.size(); ++check_at)
    examine(device, task, check_at, counters, announce, report);
  return report;
}

}  // namespace

TrialReport run_trial(backend::Device& device, const Task& task, const Evidence& crashes,
                      const Counters& counters, const Announce& announce) {
  Evidence earlier;
  Evidence uncaptured;
  for (const Observation& crash : crashes)
    (crash.failure.kind == Failure::Kind::not_captured ? uncaptured : earlier).push_back(crash);
  if (!uncaptured.empty()) {
    device.time_directly(true);
    TrialReport report = check_and_time(device, task, earlier, counters, announce);
    const Decisions decisions = decide(task, report.evidence);
    for (const Observation& crash : uncaptured) {
      const std::size_t i = crash.subject.variant;
      const Decision& decision = decisions.variants[i];
      if (decision.status == Status::ok) {
        report.direct = fmt::format("{} {}", task.variants[i].name, crash.failure.reason);
        return report;
      }
      earlier.push_back({.subject = crash.subject, .failure = {decision.status, decision.reason}});
    }
    // Every variant that could not be captured has failed, so the rest can be timed in graphs.
  }
  device.time_directly(false);
  return check_and_time(device, task, earlier, counters, announce);
}

}  // namespace gpuexp::measure
