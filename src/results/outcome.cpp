#include "results/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core_types/to_string.h"
#include "results/findings.h"
#include "results/screening.h"
#include "support/text.h"

namespace gpuexp::results {
namespace {

using Reasons = std::vector<std::string>;

std::size_t shard_size(const Shard& shard, std::size_t plan_points) {
  return plan_points / shard.count + (shard.index < plan_points % shard.count ? 1 : 0);
}

// Returns text such as "; shard 1 of 4 is missing" or "; shards 1, 2 of 4 are missing".
std::string name_shards(const std::vector<std::string>& numbers, std::size_t count,
                        std::string_view state) {
  const bool one = numbers.size() == 1;
  return fmt::format("; {} {} of {} {} {}", one ? "shard" : "shards", join(numbers, ", "), count,
                     one ? "is" : "are", state);
}

std::string describe_missing_shards(const Results& results) {
  constexpr std::size_t max_named = 1000;
  const Header& header = results.header;
  const std::size_t count = header.shard.count;
  std::set<std::size_t> read{header.shard.index};
  for (const Shard& shard : results.shards) {
    if (shard.count == count) read.insert(shard.index);
  }
  std::map<std::size_t, std::size_t> points_per_shard;
  std::vector<const Screening*> shared_screenings;  // Every shard times a part of each of these.
  for (const Point& point : results.points) {
    if (lacks_final(point) && point.screening->is_split)
      shared_screenings.push_back(&*point.screening);
    if (!lacks_final(point) || point.screening->is_split) ++points_per_shard[point.index % count];
  }
  std::vector<std::string> missing;
  std::vector<std::string> incomplete;
  for (std::size_t i = 0;
       i < (shared_screenings.empty() ? std::min(count, header.plan_points) : count); ++i) {
    const auto has_done = [&](const Screening* screening) {
      return std::ranges::count(screening->shards_done, i) > 0;
    };
    if (points_per_shard[i] == shard_size({i, count}, header.plan_points) &&
        std::ranges::all_of(shared_screenings, has_done))
      continue;
    (read.contains(i) ? incomplete : missing).push_back(std::to_string(i));
    if (missing.size() == max_named) {
      missing.emplace_back("and more");
      break;
    }
  }
  return (missing.empty() ? "" : name_shards(missing, count, "missing")) +
         (incomplete.empty() ? "" : name_shards(incomplete, count, "incomplete"));
}

Reasons check_rows(const Results& results, bool whole_plan) {
  FailureList failed;
  std::map<std::string_view, bool> ran;
  if (whole_plan) {
    for (const Heading& experiment : results.header.experiments) ran[experiment.name] = false;
  }
  for (const Point& point : results.points) {
    bool& any = ran[point.experiment];
    for (const std::span<const Row> rows : {std::span(point.rows), screened_rows(point)}) {
      for (const Row& row : rows) {
        any |= row.status != Status::skipped;
        if (row.own_check_failed) failed.add({"its own reference or test failed"}, point, row);
        if (has_failed(row)) failed.add({std::string(name_of(row.status))}, point, row);
      }
    }
    any |= lacks_final(point);  // Autotuning's last stage may still run a variant.
  }
  Reasons reasons = failed.lines();
  if (std::ranges::none_of(ran, [](const auto& entry) { return entry.second; })) {
    reasons.emplace_back("nothing ran; the table says why a row was skipped");
  } else if (results.header.device.traits.reports_gpu_time) {
    for (const auto& [name, any] : ran) {
      if (!any) reasons.push_back(fmt::format("nothing of {} ran; the table says why", name));
    }
  }
  return reasons;
}

Reasons check_claims(const Results& results, bool part_of_plan) {
  Reasons reasons;
  for (const Findings& findings : findings_of(results)) {
    for (const ClaimFindings& claim : findings.claims) {
      if (claim.result == ClaimResult::confirmed) continue;
      if (part_of_plan && claim.count(ClaimOutcome::holds) == claim.points.size()) continue;
      reasons.push_back(fmt::format("--strict: a claim of {} is {}: {}", findings.name,
                                    name_of(claim.result), claim.says));
    }
  }
  return reasons;
}

std::optional<std::string> describe_failed_references(const Results& results) {
  const auto count = std::ranges::count_if(results.points, &Point::reference_failed);
  if (count == 0) return std::nullopt;
  return fmt::format(
      "the reference failed at {} of {} points, or at their `check_at`, so rows there are checked "
      "only against each other; the notes say why",
      count, results.points.size());
}

Reasons check_outputs_verified(const Results& results) {
  FailureList lacking;
  for (const Point& point : results.points) {
    for (const std::span<const Row> rows : {std::span(point.rows), screened_rows(point)}) {
      for (const Row& row : rows) {
        if (row.status != Status::ok || row.role != Role::declared) continue;
        if (point.reference_skipped)
          lacking.add({"--strict: the reference was skipped"}, point, row);
        if (check_of(point, row) == "weak") lacking.add({"--strict: weakly checked"}, point, row);
        if (row.needs_check) lacking.add({"--strict: unchecked"}, point, row);
      }
    }
  }
  return lacking.lines();
}

Reasons check_none_skipped(const Results& results) {
  FailureList skipped;
  for (const Point& point : results.points) {
    for (const Row& row : point.rows) {
      if (row.status == Status::skipped && row.role != Role::revision)
        skipped.add({"--strict: skipped, as its note explains, where no GPU was found",
                     "run it on a GPU, or allow skips with --device cpu"},
                    point, row);
    }
  }
  return skipped.lines();
}

bool skipped_in_both_revisions(const Point& point, const Row& row) {
  if (row.status != Status::skipped) return false;
  const Row* at_revision = point.row_named(row.baseline);
  return at_revision != nullptr && at_revision->status == Status::skipped;
}

Reasons check_against_revision(const Results& results) {
  const Header& header = results.header;
  FailureList failed;
  for (const Point& point : results.points) {
    const Judgement judgement = judge(point, header.device, header.timer);
    for (std::size_t i = 0; i < point.rows.size(); ++i) {
      const Row& row = point.rows[i];
      const auto& contrast = judgement.rows[i].contrast;
      if (row.role == Role::revision || skipped_in_both_revisions(point, row)) continue;
      if (!header.device.traits.reports_gpu_time) {
        failed.add({"--strict: the CPU device gives no verdict against " + header.revision,
                    "use a GPU, or leave out --strict to check only the answers"},
                   point, row);
      } else if (row.baseline.empty() || !contrast) {
        failed.add({"--strict: no verdict against " + header.revision,
                    "it must be timed both there and now, so see the notes in the table"},
                   point, row);
      } else if (contrast->verdict == stats::Verdict::slower) {
        failed.add({"--strict: slower than at " + header.revision}, point, row);
      } else if (!contrast->no_slower) {
        failed.add({"--strict: unclear against " + header.revision,
                    "give it more seconds, as in `budget: 60`, or allow more, as in --margin 3%"},
                   point, row);
      }
    }
  }
  return failed.lines();
}

}  // namespace

void FailureList::add(const Kind& kind, const Point& point, const Row& row) {
  auto& [count, first] = kinds_[kind];
  if (count++ > 0) return;
  first = point.experiment + "/" + row.name;
  if (!point.params.empty()) first += " at " + to_string(point.params);
}

std::vector<std::string> FailureList::lines() const {
  std::vector<std::string> lines;
  for (const auto& [kind, rows] : kinds_) {
    const auto& [count, first] = rows;
    const std::string others = count == 1 ? "" : ", and " + counted(count - 1, "more row");
    lines.push_back(fmt::format("{}: {}{}{}{}", kind.what, first, others,
                                kind.advice.empty() ? "" : "; ", kind.advice));
  }
  return lines;
}

std::string describe_missing_points(const Results& results) {
  const Header& header = results.header;
  const std::size_t finished = std::ranges::count_if(results.points, [&](const Point& point) {
    return !is_unfinished(point, header.shard.count);
  });
  if (finished >= header.plan_points) return {};
  return fmt::format("{} of {} points{}", finished, header.plan_points,
                     header.shard.count > 1 ? describe_missing_shards(results) : "");
}

std::vector<std::string> failures(const Results& results, bool strict, Scope scope) {
  const Header& header = results.header;
  const bool part_of_plan = scope == Scope::shard && header.shard.count > 1;
  const std::size_t expected = shard_size(header.shard, header.plan_points);
  if (part_of_plan && expected == 0 && results.points.empty()) return {};

  Reasons reasons;
  const std::string missing = !part_of_plan ? describe_missing_points(results)
                              : results.points.size() < expected
                                  ? fmt::format("{} of {} points", results.points.size(), expected)
                                  : "";
  const bool complete = missing.empty();
  if (!complete) {
    reasons.push_back(
        fmt::format("the results are incomplete ({}); {}`gpuexp run` with --out RESULTS.jsonl "
                    "--resume completes a file",
                    missing,
                    header.shard.count > 1 && !part_of_plan
                        ? "give `gpuexp report` the files of all the shards; "
                        : ""));
    if (results.points.empty()) return reasons;
  }
  const auto add = [&](const Reasons& more) {
    reasons.insert(reasons.end(), more.begin(), more.end());
  };
  add(check_rows(results, complete && !part_of_plan));
  if (const auto failure = describe_failed_references(results)) reasons.push_back(*failure);
  if (strict) {
    if (!part_of_plan && std::ranges::any_of(results.points, lacks_final))
      reasons.emplace_back(
          "--strict: the final comparison of a large family has not run, so its sweep has no "
          "winner yet; join any shards with `cat`, and run again with --out RESULTS.jsonl "
          "--resume");
    add(check_outputs_verified(results));
    if (header.fell_back_to_cpu) add(check_none_skipped(results));
    add(header.revision.empty() ? check_claims(results, part_of_plan)
                                : check_against_revision(results));
  }
  return reasons;
}

}  // namespace gpuexp::results
