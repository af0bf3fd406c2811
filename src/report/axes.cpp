#include "report/axes.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core_types/to_string.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::ClaimOutcome;
using results::Findings;
using Names = std::vector<std::string>;

std::optional<double> number_of(const results::Point& point, const std::string& name) {
  const Value* value = value_of(point.params, name);
  const auto number = value != nullptr ? number_in(*value) : std::nullopt;
  return number && !std::isnan(*number) ? number : std::nullopt;
}

// Assigns each point to a group. The groups are numbered in order of appearance.
struct Partition {
  std::vector<std::size_t> group;
  std::size_t count = 1;

  explicit Partition(const Findings& findings) : group(findings.points.size()) {}

  Partition split_by(const Findings& findings, const std::string& name) const {
    Partition finer(findings);
    std::unordered_map<std::string, std::size_t> numbers;
    for (std::size_t p = 0; p < group.size(); ++p) {
      const std::string key =
          fmt::format("{} {}", group[p], text_of(*findings.points[p].point, name));
      finer.group[p] = numbers.emplace(key, numbers.size()).first->second;
    }
    finer.count = numbers.size();
    return finer;
  }
};

// Holds each name once, in order of appearance.
class OrderedSet {
 public:
  void add(const std::string& name) {
    if (seen_.insert(name).second) names.push_back(name);
  }
  Names names;

 private:
  std::unordered_set<std::string> seen_;
};

bool is_numeric(const Findings& findings, const std::string& name) {
  return std::ranges::all_of(findings.points, [&](const results::JudgedPoint& judged) {
    return number_of(*judged.point, name).has_value();
  });
}

std::vector<Series> series_of(const Findings& findings, const Axes& axes) {
  Names others = axes.names;
  std::erase(others, axes.along);
  Partition partition(findings);
  for (const std::string& name : others) partition = partition.split_by(findings, name);
  std::vector<Series> all(partition.count);
  for (std::size_t p = 0; p < findings.points.size(); ++p)
    all[partition.group[p]].points.push_back(p);
  const bool numeric = is_numeric(findings, axes.along);
  for (Series& series : all) {
    for (const std::string& name : others) {
      const Value* value = value_of(findings.points[series.points[0]].point->params, name);
      if (value != nullptr) series.fixed.emplace_back(name, *value);
    }
    if (!numeric) continue;
    std::ranges::stable_sort(series.points, {}, [&](std::size_t p) {
      return *number_of(*findings.points[p].point, axes.along);
    });
  }
  return all;
}

// Lists the chosen points' values. With `ranges`, three or more consecutive values read "a to b".
Names spans_of(const Findings& findings, const std::string& along, const Series& series,
               const std::vector<bool>& chosen, bool ranges) {
  const std::vector<std::size_t>& points = series.points;
  const auto value = [&](std::size_t i) {
    return text_of(*findings.points[points[i]].point, along);
  };
  Names spans;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!chosen[points[i]]) continue;
    std::size_t last = i;
    while (ranges && last + 1 < points.size() && chosen[points[last + 1]]) ++last;
    spans.push_back(value(i));
    if (last < i + 2) continue;
    spans.back() += " to " + value(last);
    i = last;
  }
  return spans;
}

// Describes the ratio of rates if a claim's variants do different work, since their times alone
// could seem to contradict the claim.
std::string rate_against(const results::Point& point, const results::ClaimJudgement& claim) {
  if (claim.outcome == ClaimOutcome::unmeasured) return {};
  const results::Row& other = point.rows[claim.than];
  for (const auto& [name, member] :
       {std::pair{"bytes", &Work::bytes}, {"flops", &Work::flops}, {"items", &Work::items}}) {
    const double own = (point.rows[claim.variant].work.*member).value_or(0);
    const double others = (other.work.*member).value_or(0);
    if (own == 0 || others == 0 || own == others) continue;
    return fmt::format("{} of {}'s {} per second: with {}x as many, it is ",
                       format_percent(claim.contrast.speedup.value * own / others), other.name,
                       name, format_number(own / others));
  }
  return {};
}

}  // namespace

const Value* value_of(const Params& params, const std::string& name) {
  const auto found = std::ranges::find(params, name, &Params::value_type::first);
  return found == params.end() ? nullptr : &found->second;
}

double median_ns(const results::JudgedPoint& at, std::size_t row) {
  const auto& time_ns = at.judgement.rows[row].time_ns;
  return time_ns ? time_ns->median.value : INFINITY;
}

std::string text_of(const results::Point& point, const std::string& name) {
  const Value* value = value_of(point.params, name);
  return value != nullptr ? to_short_string(*value) : "-";
}

Axes axes_of(const Findings& findings) {
  Axes axes;
  if (findings.points.empty()) return axes;
  OrderedSet params;
  OrderedSet variants;
  for (const auto& [point, judgement] : findings.points) {
    for (const auto& [name, value] : point->params) params.add(name);
    for (const results::Row& row : point->rows) variants.add(row.name);
    for (const results::RowJudgement& row : judgement.rows) {
      if (row.baseline) axes.baselines.insert(point->rows[*row.baseline].name);
    }
  }
  axes.variants = std::move(variants.names);

  Partition by_axes(findings);
  std::pair<bool, std::size_t> along_rank;  // numbers before words, then the most values
  for (const std::string& name : params.names) {
    const std::size_t values = Partition(findings).split_by(findings, name).count;
    const Value* first = value_of(findings.points[0].point->params, name);
    if (values == 1 && first != nullptr) {
      axes.constants.emplace_back(name, *first);
      continue;
    }
    axes.varying.push_back(name);
    if (!findings.swept.empty() && !contains(findings.swept, name)) continue;
    // `where`, or a list of maps, can tie one swept parameter to the others.
    Partition finer = by_axes.split_by(findings, name);
    if (finer.count == by_axes.count) continue;
    by_axes = std::move(finer);
    axes.names.push_back(name);
    if (const std::pair rank{is_numeric(findings, name), values}; rank >= along_rank) {
      along_rank = rank;
      axes.along = name;
    }
  }
  axes.series = series_of(findings, axes);
  return axes;
}

std::string describe_point(const Axes& axes, const results::Point& point) {
  Names parts;
  for (const std::string& axis : axes.names) parts.push_back(axis + " = " + text_of(point, axis));
  return join(parts, ", ");
}

std::string describe_points(const Findings& findings, const Axes& axes,
                            const std::vector<std::size_t>& points) {
  constexpr std::size_t max_characters = 200;  // a longer text is replaced by a count
  if (points.size() == findings.points.size()) return "every point";
  std::vector<bool> chosen(findings.points.size());
  for (const std::size_t p : points) chosen[p] = true;
  const bool ranges = is_numeric(findings, axes.along);
  Names spans;
  Names descriptions;
  for (const Series& series : axes.series) {
    const Names values = spans_of(findings, axes.along, series, chosen, ranges);
    if (values.empty()) continue;
    spans.push_back(axes.along + " = " + listed(values, 8));
    const bool whole = std::ranges::all_of(series.points, [&](std::size_t p) { return chosen[p]; });
    descriptions.push_back(to_string(series.fixed) + (whole ? "" : ", " + spans.back()));
  }
  if (spans.size() == axes.series.size() &&
      std::ranges::count(spans, spans[0]) == std::ssize(spans))
    return spans[0];
  if (descriptions.size() == 1) return descriptions[0];
  for (std::string& point_label : descriptions) point_label = fmt::format("({})", point_label);
  std::string text = listed(descriptions, 6);
  if (text.size() <= max_characters) return text;
  return fmt::format("{} of {} points, the first at {}", points.size(), findings.points.size(),
                     describe_point(axes, *findings.points[points[0]].point));
}

std::string explain_claim(const results::ClaimFindings& claim, const Findings& findings,
                          const Axes& axes) {
  if (claim.result == results::ClaimResult::untested) return {};
  Names parts;
  if (claim.points.size() == 1) {
    const auto& [point, judged] = claim.points[0];
    parts.push_back(rate_against(*findings.points[point].point, judged) +
                    replace_all(replace_all(describe(judged.contrast), " (", ", "), ")", ""));
    if (claim.count(ClaimOutcome::unchecked) > 0)
      parts.back() += ", but unchecked or only weakly checked";
    const std::string point_label = describe_point(axes, *findings.points[point].point);
    if (!point_label.empty()) parts.back() += ", at " + point_label;
  } else {
    for (const auto& [outcome, verb] :
         {std::pair{ClaimOutcome::holds, "holds"},
          {ClaimOutcome::fails, "fails"},
          {ClaimOutcome::unsettled, "unsettled"},
          {ClaimOutcome::unchecked, "its variants are unchecked, or only weakly,"},
          {ClaimOutcome::unmeasured, "not measured"}}) {
      std::vector<std::size_t> points;
      for (const auto& at : claim.points) {
        if (at.judgement.outcome == outcome) points.push_back(at.point);
      }
      if (points.empty()) continue;
      parts.push_back(fmt::format("{} at {}", verb, describe_points(findings, axes, points)));
    }
  }
  if (!findings.complete) parts.emplace_back("other points may be missing");
  return join(parts, "; ");
}

}  // namespace gpuexp::report
