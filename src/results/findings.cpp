#include "results/findings.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "results/screening.h"

namespace gpuexp::results {
namespace {

// An experiment's points are consecutive in the plan, so they are complete if there is no gap among
// them or on either side.
bool is_complete(const Findings& findings, const Results& results) {
  if (findings.points.empty()) return results.points.size() == results.header.plan_points;
  if (std::ranges::any_of(findings.points,
                          [](const JudgedPoint& at) { return lacks_final(*at.point); }))
    return false;
  const auto present = [&](std::size_t index) {
    return std::ranges::binary_search(results.points, index, {}, &Point::index);
  };
  const std::size_t first = findings.points.front().point->index;
  const std::size_t end = findings.points.back().point->index + 1;
  return end - first == findings.points.size() && (first == 0 || present(first - 1)) &&
         (end >= results.header.plan_points || present(end));
}

ClaimResult result_of(const ClaimFindings& claim, bool complete) {
  const std::size_t all = claim.points.size();
  const std::size_t holds = claim.count(ClaimOutcome::holds);
  const std::size_t fails = claim.count(ClaimOutcome::fails);
  if (claim.count(ClaimOutcome::unmeasured) == all) return ClaimResult::untested;
  if (holds > 0 && fails > 0) return ClaimResult::mixed;
  if (complete && holds == all) return ClaimResult::confirmed;
  if (complete && fails == all) return ClaimResult::refuted;
  return ClaimResult::unclear;
}

void gather_claims(Findings& findings) {
  for (std::size_t p = 0; p < findings.points.size(); ++p) {
    const auto& [point, judgement] = findings.points[p];
    for (std::size_t c = 0; c < point->claims.size(); ++c) {
      const auto index = static_cast<std::size_t>(point->claims[c].index);
      if (index >= findings.claims.size()) continue;
      findings.claims[index].points.push_back({p, judgement.claims[c]});
    }
  }
  for (ClaimFindings& claim : findings.claims) claim.result = result_of(claim, findings.complete);
}

}  // namespace

std::string_view name_of(ClaimResult result) {
  return std::array{"confirmed", "refuted", "mixed", "unclear", "untested"}.at(
      static_cast<int>(result));
}

std::size_t ClaimFindings::count(ClaimOutcome outcome) const {
  return std::ranges::count(points, outcome, [](const At& at) { return at.judgement.outcome; });
}

std::vector<Findings> findings_of(const Results& results) {
  const Header& header = results.header;
  std::vector<Findings> all;
  std::unordered_map<std::string_view, std::size_t> index_by_name;
  const auto named = [&](const std::string& name) -> Findings& {
    const auto [entry, is_new] = index_by_name.emplace(name, all.size());
    if (is_new) all.push_back({.name = name});
    return all[entry->second];
  };
  for (const Heading& experiment : header.experiments) {
    Findings& findings = named(experiment.name);
    findings.question = experiment.question;
    findings.swept = experiment.swept;
    for (const std::string& says : experiment.claims) findings.claims.push_back({.says = says});
  }
  for (const Point& point : results.points) {
    named(point.experiment).points.push_back({&point, judge(point, header.device, header.timer)});
  }
  for (Findings& findings : all) {
    findings.complete = is_complete(findings, results);
    gather_claims(findings);
  }
  return all;
}

}  // namespace gpuexp::results
