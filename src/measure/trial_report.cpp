#include "measure/trial_report.h"

#include "measure/check/decision.h"
#include "results/launches.h"

namespace gpuexp::measure {
namespace {

results::Row row_of(const Task::Variant& variant, Decision decision, Measurements measured) {
  const CallTraits& traits = variant.steps.traits;
  results::Row row{.name = variant.name,
                   .family = variant.family,
                   .params = variant.params,
                   .status = decision.status,
                   .reason = std::move(decision.reason),
                   .notes = std::move(decision.notes),
                   .checked = decision.checked,
                   .needs_check = decision.needs_check,
                   .weak = decision.weakness ? decision.weakness->why : "",
                   .max_error = decision.max_error,
                   .baseline = variant.baseline,
                   .role = variant.role,
                   .cache = variant.cache,
                   .work = variant.work,
                   .kernels = std::move(measured.kernels),
                   .host_code = measured.launches_hash};
  if (traits.runs_host_code && row.host_code.empty() && !variant.steps.obstacle) {
    row.host_code = identity_of(variant.steps);
    row.has_unknown_code = traits.needs_interpreter;  // Python may import anything
  }
  row.has_unknown_code |= variant.may_be_stale;
  if (!variant.remark.empty()) row.notes.push_back(variant.remark);
  results::fold_launches(row);
  row.own_check_failed = decision.own_check_failed;
  if (row.checked || row.status == Status::wrong) row.accuracy = measured.accuracy;
  if (measured.dropped) row.screening = {.dropped = true};
  if (row.status != Status::ok) return row;
  row.notes.insert(row.notes.end(), measured.notes.begin(), measured.notes.end());
  row.work = measured.work;
  row.samples_ns = std::move(measured.samples_ns);
  row.sustained_clock_mhz = measured.sustained_clock_mhz;
  row.time_sliced_by = std::move(measured.time_sliced_by);
  row.runs_overlap = measured.runs_overlap;
  row.energy = std::move(measured.energy);
  row.shows = std::move(measured.shows);
  row.counters = std::move(measured.counters);
  row.inspection = std::move(measured.inspection);
  return row;
}

}  // namespace

TrialReport starting_report(const Task& task) {
  TrialReport report;
  for (const Task::Variant& variant : task.variants) {
    if (const auto& obstacle = variant.steps.obstacle)
      report.evidence.push_back(
          {.subject = variant_at(report.variants.size()), .failure = *obstacle});
    report.variants.push_back({.kernels = variant.kernels, .work = variant.work});
  }
  return report;
}

results::Point result_of(const Task& task, TrialReport report) {
  Decisions decisions = decide(task, report.evidence);
  results::Point point{.experiment = task.experiment,
                       .params = task.params,
                       .gpu = std::move(report.gpu),
                       .baseline = task.baseline,
                       .margin = task.sampling.margin,
                       .error_rate = report.error_rate,
                       .by_samples = task.sampling.by_samples,
                       .direct = std::move(report.direct),
                       .claims = task.claims,
                       .reference_failed = decisions.reference_failed,
                       .reference_skipped = decisions.reference_skipped,
                       .clocks_mhz = std::move(report.clocks_mhz),
                       .rested = report.rested};
  for (std::size_t i = 0; i < task.variants.size(); ++i) {
    if (task.variants[i].role == Role::instrumented) break;
    point.rows.push_back(
        row_of(task.variants[i], std::move(decisions.variants[i]), std::move(report.variants[i])));
  }
  return point;
}

}  // namespace gpuexp::measure
