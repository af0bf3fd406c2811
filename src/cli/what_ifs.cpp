#include "cli/what_ifs.h"

#include "compile/compile.h"
#include "measure/check/decision.h"
#include "what_if/study.h"

namespace gpuexp::cli {
namespace {

what_if::Trial trial_of(const Task& task, measure::TrialReport report) {
  what_if::Trial trial{
      .counted_runs = collect(report.variants, &measure::Measurements::counted_run),
      .error_rate = report.error_rate};
  const std::vector<measure::Decision> decisions = measure::decide(task, report.evidence).variants;
  trial.rows = measure::result_of(task, std::move(report)).rows;
  for (std::size_t i = trial.rows.size(); i < decisions.size(); ++i)  // the instrumented variants
    trial.rows.push_back({.status = decisions[i].status, .reason = decisions[i].reason});
  return trial;
}

what_if::Trial measure_one(const Measuring& run, const plan::Point& point,
                           const std::shared_future<compile::Modules>& modules) {
  run.supervisor.start_replacements();
  const auto bind = [&](std::size_t) {
    Task task = run.tasks.bind(point, modules.get());
    // Each trial times the variant again, so what rewritten kernels leave behind slows both alike.
    task.traits.taints_process &= task.traits.runs_host_code;
    return task;
  };
  what_if::Trial trial;
  run.supervisor.measure({0}, bind,
                         [&](std::size_t, const Task& task, measure::TrialReport report) {
                           trial = trial_of(task, std::move(report));
                         });
  return trial;
}

}  // namespace

void add_what_ifs(const Measuring& run, const plan::Point& planned, results::Point& result) {
  if (!run.tries_what_ifs) return;
  const auto start = [&](plan::Point given) {
    const auto point = std::make_shared<const plan::Point>(std::move(given));
    const std::shared_future modules = std::async(std::launch::async, [point, &run] {
      return compile::compile_modules(*point, run.modules);
    });
    return std::async(std::launch::deferred,
                      [=, &run] { return measure_one(run, *point, modules); });
  };
  what_if::study(planned, {run.plan.device(), run.supervisor.timer(), start}, result);
  const auto has_run = [](const results::WhatIfs& each) { return !each.all.empty(); };
  if (std::ranges::any_of(result.what_ifs, has_run)) run.supervisor.retire_workers();
}

}  // namespace gpuexp::cli
