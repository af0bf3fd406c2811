#include "measure/trial.h"

#include <fmt/core.h>

#include <algorithm>

#include "core_types/to_string.h"
#include "measure/check/examination.h"
#include "measure/failures.h"
#include "measure/inspect/inspector.h"
#include "measure/timing/sampler.h"
#include "results/heats.h"
#include "results/judge.h"
#include "results/launches.h"

namespace gpuexp::measure {
namespace {

void read_counters(Runner& runner, const ActiveVariants& field, const Counters& counters,
                   results::Point& record) {
  constexpr double allowance_s = 30;
  for (const auto& [i, runnable] : field) {
    results::Row& row = record.rows[i];
    const auto work = [&counted = runnable] { counted.enqueue(); };
    const auto prepare = [&, &counted = runnable] {
      runner.announce(counted.owner, allowance_s);
      runner.stage(counted);
    };
    try {
      if (!counters.denied.empty()) throw backend::Unsupported(counters.denied);
      const auto values = runner.device().count(work, counters.metrics, prepare);
      for (std::size_t k = 0; k < values.size(); ++k)
        row.counters.emplace_back(counters.metrics[k], values[k]);
    } catch (const backend::Unsupported& error) {
      row.notes.push_back(fmt::format("no counters: {}", error.what()));
    }
  }
}

struct Examined {
  results::Point record;
  std::vector<bool> weak_by_data;
};

// Calls `between` after the first check, with the variants that passed it.
Examined examine(backend::Device& device, const Task& task, const Failures& failures,
                 const Watch& watch,
                 const std::function<void(Runner&, ActiveVariants&, results::Point&)>& between) {
  Examined examined{starting_record(task), std::vector<bool>(task.variants.size())};
  results::Point& record = examined.record;
  for (const auto& [owner, failure] : failures) {
    if (owner >= 0) fail(record.rows[owner], failure);
  }
  if (failures.contains(nobody)) fail_all(record, failures.at(nobody));
  bool has_work = false;
  for (std::size_t i = 0; i < record.rows.size(); ++i)
    has_work |= record.rows[i].status == Status::ok || is_inspected(task, record, i);
  if (!has_work || failures.contains(nobody)) return examined;
  device.reset();
  try {
    Runner runner(device, task, watch);
    Examination examination(runner, failures, record);
    examination.before_timing();
    if (between) between(runner, examination.field(), record);
    inspect(runner, examination, failures, record);
    examination.after_timing();
    for (std::size_t i = 0; i < record.rows.size(); ++i)
      examined.weak_by_data[i] = examination.is_weak_by_data(i);
  } catch (const backend::Unsupported& error) {
    fail_all(record, error.failure());
  }
  watch({});
  return examined;
}

// Carries what was found at a place in `check_at` over to the point.
void take_in(const results::Point& check, Examined& point) {
  const std::string place = "at " + to_string(check.params) + ": ";
  const auto newly_fails = [&](std::size_t i) {
    return point.record.rows[i].status == Status::ok && results::has_failed(check.rows[i]);
  };
  bool any_fails = false;
  for (std::size_t i = 0; i < check.rows.size(); ++i) any_fails |= newly_fails(i);
  for (std::size_t i = 0; i < check.rows.size(); ++i) {
    results::Row& row = point.record.rows[i];
    const results::Row& there = check.rows[i];
    if (newly_fails(i)) {
      fail(row, {there.status, place + there.reason});
      row.max_error = there.max_error;
    }
    // Its inspection there may have found the line.
    if (row.status != Status::ok && there.reason.starts_with(row.reason)) row.reason = there.reason;
    if (row.status != Status::ok || there.status != Status::ok) continue;
    if (point.weak_by_data[i] && there.checked && there.weak.empty()) row.weak.clear();
    if (any_fails && there.needs_check) {  // it gave the answer there, and may be the one at fault
      row.checked = false;
      row.needs_check = true;
      row.weak.clear();
    }
    if (point.record.reference_failed) continue;
    for (const std::string& note : there.notes) row.notes.push_back(place + note);
  }
  point.record.reference_failed |= check.reference_failed;
}

// Called directly, an expression would be timed with gpuexp's way into the interpreter.
Failures without_python(const Task& task, Failures failures) {
  for (std::size_t i = 0; i < task.variants.size(); ++i) {
    if (!has_python(task.variants[i].steps.calls)) continue;
    failures.try_emplace(static_cast<Owner>(i),
                         Failure{Status::skipped,
                                 "Python is timed only in a graph, and a rival cannot be captured "
                                 "in one; leave that rival out with --only"});
  }
  return failures;
}

results::Point check_and_time(backend::Device& device, const Task& task, const Failures& failures,
                              const Counters& counters, const Watch& watch) {
  const auto time_and_count = [&](Runner& runner, ActiveVariants& field, results::Point& record) {
    sample(runner, field, failures.contains(several_variants), record);
    if (!counters.metrics.empty()) read_counters(runner, field, counters, record);
  };
  Examined point = examine(device, task, failures, watch, time_and_count);
  for (const Task& check : task.checks) {
    Failures left_out = failures;
    for (std::size_t i = 0; i < point.record.rows.size(); ++i) {
      const results::Row& row = point.record.rows[i];
      if (row.status != Status::ok) left_out[static_cast<Owner>(i)] = {row.status, row.reason};
      if (results::was_dropped(row)) left_out[static_cast<Owner>(i)] = {Status::skipped};
    }
    const Watch watch_there = [&](Activity now) {
      now.place = to_string(check.record.params);
      watch(now);
    };
    take_in(examine(device, check, left_out, watch_there, {}).record, point);
    watch({});
  }
  for (results::Row& row : point.record.rows) {
    if (row.status != Status::ok || failures.size() != 1 || !failures.contains(several_variants))
      continue;
    row.notes.push_back(
        fmt::format("a batch of this point's runs failed once ({}), but no variant "
                    "did alone; try compute-sanitizer with --once",
                    failures.at(several_variants).reason));
  }
  for (results::Row& row : point.record.rows) results::fold_launches(row);
  return std::move(point.record);
}

}  // namespace

results::Point run_trial(backend::Device& device, const Task& task, const Failures& earlier,
                         const Counters& counters, const Watch& watch) {
  Failures failures;
  Failures uncaptured;
  for (const auto& [owner, failure] : earlier) {
    (failure.kind == Failure::Kind::not_captured ? uncaptured : failures)[owner] =
        with_cause(failure, owner, task);
  }
  if (!uncaptured.empty()) {
    device.time_directly(true);
    results::Point record =
        check_and_time(device, task, without_python(task, failures), counters, watch);
    for (const auto& [owner, failure] : uncaptured) {
      const results::Row& row = record.rows[owner];
      failures[owner] = {row.status, row.reason};
      if (row.status != Status::ok) continue;
      record.direct = fmt::format("{} {}", row.name, failure.reason);
      return record;
    }
    // Those that could not be captured have all failed, which is no reason to time the rest so.
  }
  device.time_directly(false);
  return check_and_time(device, task, failures, counters, watch);
}

}  // namespace gpuexp::measure
