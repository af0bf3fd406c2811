#include "results/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core_types/to_string.h"
#include "results/outcome.h"
#include "results/screening.h"
#include "support/text.h"

namespace gpuexp::results {
namespace {

// The parameters may come in any order.
std::string key_of(const Point& point) {
  std::vector<std::string> parts;
  parts.reserve(point.params.size());
  for (const auto& [name, value] : point.params) parts.push_back(name + '=' + to_string(value));
  std::ranges::sort(parts);
  return point.experiment + '\n' + join(parts, "\n") + '\n';
}

// Returns the keys of the families that either run screened.
std::set<std::string> screened_families(const Results& old_run, const Results& new_run) {
  std::set<std::string> screened;
  for (const Results* run : {&old_run, &new_run}) {
    for (const Point& point : run->points) {
      if (!point.screening) continue;
      for (const Screening::Family& family : point.screening->families)
        screened.insert(key_of(point) + family.name);
    }
  }
  return screened;
}

auto rank_of(const Row& row) {
  return std::tuple(!is_timed(row), !row.checked || !row.weak.empty(),
                    is_timed(row) ? stats::median(row.samples_ns) : 0);
}

// The best member stands for a screened family, but must not hide one that has newly failed.
void add_failed_members(const Results& old_run, const Results& new_run,
                        const std::set<std::string>& screened, std::vector<Match>& matches) {
  std::map<std::string, Match> failed;
  for (const Results* run : {&new_run, &old_run}) {
    for (const Point& point : run->points) {
      const std::string key = key_of(point);
      for (const std::span<const Row> rows : {std::span(point.rows), screened_rows(point)}) {
        for (const Row& row : rows) {
          if (!screened.contains(key + row.family)) continue;
          if (run == &new_run && has_failed(row)) failed[key + row.name].after = {&point, &row};
          if (run == &old_run && failed.contains(key + row.name))
            failed[key + row.name].before = {&point, &row};
        }
      }
    }
  }
  for (const auto& each : failed) {
    const Match& match = each.second;
    const auto is_listed = [&](const Match& other) { return other.after.row == match.after.row; };
    const bool failed_before = match.before.row != nullptr && has_failed(*match.before.row);
    if (!failed_before && std::ranges::none_of(matches, is_listed)) matches.push_back(match);
  }
}

std::vector<Match> match_rows(const Results& old_run, const Results& new_run) {
  const auto screened = screened_families(old_run, new_run);
  std::vector<Match> matches;
  std::unordered_map<std::string, std::size_t> index_by_key;
  for (const auto& [run, side] : {std::pair{&new_run, &Match::after}, {&old_run, &Match::before}}) {
    for (const Point& point : run->points) {
      const std::string key = key_of(point);
      for (const Row& row : point.rows) {
        const bool is_screened = screened.contains(key + row.family);
        const std::size_t index =
            index_by_key.emplace(key + (is_screened ? row.family : row.name), matches.size())
                .first->second;
        if (index == matches.size()) matches.emplace_back();
        Match::Side& held = matches[index].*side;
        if (!is_screened || held.row == nullptr || rank_of(row) < rank_of(*held.row))
          held = {&point, &row};
      }
    }
  }
  add_failed_members(old_run, new_run, screened, matches);
  return matches;
}

// How far the rows whose code is identical moved from one run to the other. A move of up to a
// launch's time is taken to be the same for longer rows, and the rest to grow with the time.
class Drift {
 public:
  void add(double before_ns, double after_ns) {
    constexpr double launch_ns = 1000;
    const double moved_ns = std::abs(after_ns - before_ns);
    const double time_ns = std::max(before_ns, 1.0);
    share_ = std::max(share_, moved_ns / time_ns);
    fixed_ns_ = std::max(fixed_ns_, std::min(moved_ns, launch_ns));
    share_beyond_ = std::max(share_beyond_, (moved_ns - launch_ns) / time_ns);
  }
  double share_of(double time_ns) const {
    return std::min(share_, fixed_ns_ / std::max(time_ns, 1.0) + share_beyond_);
  }

 private:
  double share_ = 0;
  double fixed_ns_ = 0;
  double share_beyond_ = 0;
};

// Whether both runs timed the same machine code and launches, in the same way, on one model of GPU,
// and on inputs that are not known to differ. The first release saved no hash of the inputs.
bool is_unchanged(const Match& match, const Comparison& runs) {
  const auto& [before, after, contrast] = match;
  if (before.row == nullptr || after.row == nullptr) return false;
  const std::string& then = before.point->inputs;
  const std::string& now = after.point->inputs;
  return is_comparable(*before.row) && is_comparable(*after.row) && !after.point->by_samples &&
         runs.old_run.header.device.name == runs.new_run.header.device.name &&
         before.point->direct.empty() == after.point->direct.empty() &&
         (then == now || then.empty() || now.empty()) && !run_key(*after.row).empty() &&
         run_key(*before.row) == run_key(*after.row);
}

// Drift can turn `faster` or `slower` into `unclear`. It never makes a row `same`, which would let
// a real slowdown through a gate.
stats::Contrast contrast_of(const Match& match, const Comparison& runs, const Drift& drift) {
  const auto& [before, after, unset] = match;
  const Timer& then = runs.old_run.header.timer;
  const Timer& now = runs.new_run.header.timer;
  stats::Criteria criteria{std::max(before.point->margin, after.point->margin),
                           std::max(then.tick_ns, now.tick_ns), stats::error_rate,
                           std::max(then.min_width_ns(), now.min_width_ns())};
  const auto under = [&](const stats::Criteria& given) {
    return stats::contrast_unpaired(match.before.row->samples_ns, match.after.row->samples_ns,
                                    given);
  };
  const stats::Contrast plain = under(criteria);
  if (plain.verdict == stats::Verdict::same) return plain;
  criteria.margin += drift.share_of(stats::median(before.row->samples_ns));
  stats::Contrast widened = under(criteria);
  if (widened.verdict == stats::Verdict::same) widened.verdict = stats::Verdict::unclear;
  widened.no_slower = plain.no_slower;
  return widened;
}

// Sets the match's contrast. Returns why it fails `--strict`, which is empty if it passes.
FailureList::Kind judge_match(Match& match, const Comparison& runs, const Drift& drift) {
  const auto& [before, after, contrast] = match;
  if (after.row == nullptr)
    return {"only in the old run", "give both runs the same variants and parameters"};
  if (before.row == nullptr)
    return {"only in the new run", "give both runs the same variants and parameters"};
  if (before.row->status == Status::skipped && after.row->status == Status::skipped) return {};
  if (has_failed(*after.row)) return {fmt::format("{} in the new run", name_of(after.row->status))};
  if (!runs.reports_gpu_time) return {"no verdict from CPU times", "make both runs on a GPU"};
  if (!is_timed(*before.row) || !is_timed(*after.row))
    return {"not timed in both runs", "`gpuexp report` on each file says why"};
  if (is_time_sliced(*before.row) || is_time_sliced(*after.row))
    return {"time-sliced in a run", "measure again when no other process uses the GPU"};
  if (before.point->direct.empty() != after.point->direct.empty())
    return {"timed directly in only one run",
            "`gpuexp report` on that file says why it used no CUDA graph"};
  match.contrast = contrast_of(match, runs, drift);
  const DeviceInfo& then = runs.old_run.header.device;
  const DeviceInfo& now = runs.new_run.header.device;
  const auto both_have = [&](const std::string Point::* hash) {
    return !(before.point->*hash).empty() && before.point->*hash == after.point->*hash;
  };
  if (then.name == now.name && then.driver == now.driver && !after.point->by_samples &&
      (both_have(&Point::inputs) || both_have(&Point::identity))) {
    match.contrast = unless_identical(*contrast, *before.row, *after.row);
  }
  if (both_have(&Point::identity) && before.row->samples_ns == after.row->samples_ns) {
    match.contrast->verdict = stats::Verdict::same;  // one measurement is compared with itself
    match.contrast->identical = match.contrast->no_slower = true;
  }
  if (!contrast->no_slower && contrast->verdict == stats::Verdict::unclear)
    return {"unclear", "to judge an edit more closely, use `gpuexp run --against`"};
  if (!contrast->no_slower) return {std::string(name_of(contrast->verdict))};
  if (check_of(*after.point, *after.row) == "weak")
    return {"weakly checked in the new run", "`gpuexp report` on its file says why"};
  if (after.row->needs_check)
    return {"unchecked in the new run", "`gpuexp report` on its file says why"};
  return {};
}

}  // namespace

Comparison compare(const Results& old_run, const Results& new_run) {
  Comparison comparison{old_run, new_run,
                        old_run.header.device.traits.reports_gpu_time &&
                            new_run.header.device.traits.reports_gpu_time};
  auto& experiments = comparison.experiments;
  FailureList failed;
  std::unordered_map<std::string_view, std::size_t> index_by_key;
  std::vector<Match> matches = match_rows(old_run, new_run);
  Drift drift;
  for (const Match& match : matches) {
    if (is_unchanged(match, comparison))
      drift.add(stats::median(match.before.row->samples_ns),
                stats::median(match.after.row->samples_ns));
  }
  for (Match& match : matches) {
    const auto& [point, row] = match.either();
    if (const auto [what, advice] = judge_match(match, comparison, drift); !what.empty()) {
      failed.add({"--strict: " + what, advice}, *point, *row);
    }
    const std::size_t index =
        index_by_key.emplace(point->experiment, experiments.size()).first->second;
    if (index == experiments.size()) experiments.emplace_back();
    experiments[index].push_back(match);
  }
  comparison.strict_failures = failed.lines();
  for (const auto& [run, name] : {std::pair{&old_run, "old"}, {&new_run, "new"}}) {
    if (std::ranges::any_of(run->points, lacks_final))
      comparison.strict_failures.push_back(
          fmt::format("--strict: the {} run lacks the final comparison of a large family; complete "
                      "it by `gpuexp run` with --out RESULTS.jsonl --resume",
                      name));
    if (const std::string missing = describe_missing_points(*run); !missing.empty()) {
      comparison.strict_failures.push_back(
          fmt::format("--strict: the {} run has {}; complete it by `gpuexp run` with --out "
                      "RESULTS.jsonl --resume",
                      name, missing));
    }
  }
  return comparison;
}

}  // namespace gpuexp::results
