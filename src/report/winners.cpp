// Describes which variant wins along a sweep, and finds the points with the largest differences.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "core_types/to_string.h"
#include "report/axes.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Findings;
using Names = std::vector<std::string>;

// A run of consecutive points with the same winners.
struct Segment {
  Names winners;
  const results::Point* first;
  const results::Point* last;
};

// Returns no name unless at least two strongly checked variants have enough samples to compare.
Names winners_at(const results::JudgedPoint& judged) {
  Names names;
  std::size_t candidates = 0;
  for (std::size_t i = 0; i < judged.point->rows.size(); ++i) {
    const results::Row& row = judged.point->rows[i];
    if (judged.judgement.rows[i].best) names.push_back(row.name);
    const auto& time_ns = judged.judgement.rows[i].time_ns;
    if (time_ns && time_ns->median.bounded() && results::can_be_best(row)) ++candidates;
  }
  return candidates > 1 ? names : Names{};
}

// With `through_ties`, a segment continues for as long as any one variant stays among the best.
std::vector<Segment> segments_of(const Findings& findings, const Series& series,
                                 bool through_ties) {
  std::vector<Segment> segments;
  for (const std::size_t p : series.points) {
    const results::Point* point = findings.points[p].point;
    Names names = winners_at(findings.points[p]);
    if (names.empty()) continue;
    Names common = segments.empty() ? Names{} : segments.back().winners;
    const bool unchanged = common == names;
    if (through_ties) {
      const std::unordered_set<std::string> now(names.begin(), names.end());
      std::erase_if(common, [&](const std::string& name) { return !now.contains(name); });
    }
    if (through_ties ? !common.empty() : unchanged) {
      segments.back().winners = std::move(common);
      segments.back().last = point;
    } else {
      segments.push_back({std::move(names), point, point});
    }
  }
  return segments;
}

std::string describe_winners(const Findings& findings, const Axes& axes, const Series& series) {
  constexpr std::size_t max_segments = 4;
  const std::vector<Segment> exact = segments_of(findings, series, false);
  const std::vector<Segment> loose = segments_of(findings, series, true);
  if (exact.empty()) return {};
  const auto between = [&](const Segment& before, const Segment& after) {
    return fmt::format("between {} = {} and {}", axes.along, text_of(*before.last, axes.along),
                       text_of(*after.first, axes.along));
  };
  if (loose.size() == 1) {  // some variant is among the best at every point
    const Names& names = loose[0].winners;
    if (names.size() > 1) return listed(names) + " are tied throughout.";
    if (exact.size() == 1) return names[0] + " wins throughout.";
    if (exact.size() > 2 || (exact[0].winners != names && exact[1].winners != names)) {
      return names[0] + " wins or ties throughout.";
    }
    return fmt::format("{} wins or ties throughout; its lead {} {}.", names[0],
                       exact[0].winners == names ? "ends" : "begins", between(exact[0], exact[1]));
  }
  const std::vector<Segment>& segments = exact.size() < max_segments ? exact : loose;
  Names parts;
  for (const Segment& segment :
       std::span(segments).first(std::min(segments.size(), max_segments))) {
    const std::string until =
        segment.first == segment.last ? "" : " to " + text_of(*segment.last, axes.along);
    parts.push_back(fmt::format("{}{} at {} = {}{}", listed(segment.winners, 3),
                                segment.winners.size() > 1 ? " (tied)" : "", axes.along,
                                text_of(*segment.first, axes.along), until));
  }
  if (segments.size() > max_segments)
    parts.push_back("and it changes " + counted(segments.size() - max_segments, "more time"));
  return fmt::format("the winner{} is {}.",
                     segments.size() < exact.size() ? ", alone or in a tie," : "",
                     join(parts, "; "));
}

}  // namespace

std::string winner(const results::JudgedPoint& judged) {
  const Names names = winners_at(judged);
  const auto is_earlier = [](const results::Row& row) { return row.role == Role::revision; };
  if (names.empty() || std::ranges::any_of(judged.point->rows, is_earlier)) return {};
  const std::size_t fastest = *judged.judgement.fastest;
  const results::RowJudgement& best = judged.judgement.rows[fastest];
  std::string sentence = names.size() > 1 ? listed(names, 4) + " are tied for fastest"
                                          : names[0] + " is the fastest checked variant";
  if (names.size() == 1 && best.contrast && best.contrast->verdict == stats::Verdict::faster)
    sentence += fmt::format(", {} than {}", describe_briefly(*best.contrast),
                            judged.point->rows[*best.baseline].name);
  if (const auto& accurate = judged.judgement.most_accurate) {
    sentence +=
        fmt::format(", but {} has a relative error of {}, against {} for {}",
                    names.size() > 1 ? judged.point->rows[fastest].name : "it",
                    format_error(judged.point->rows[fastest].accuracy->relative_error),
                    format_error(judged.point->rows[accurate->row].accuracy->relative_error),
                    judged.point->rows[accurate->row].name);
  }
  return sentence + '.';
}

Names winners(const Findings& findings, const Axes& axes) {
  constexpr std::size_t max_lines = 12;
  if (axes.along.empty()) return {};
  Names sentences;
  Names lines;
  for (const Series& series : axes.series) {
    std::string sentence = describe_winners(findings, axes, series);
    if (sentence.empty()) continue;
    lines.push_back(fmt::format("At {}, {}", to_string(series.fixed), sentence));
    sentences.push_back(std::move(sentence));
  }
  if (!sentences.empty() &&
      std::ranges::count(sentences, sentences[0]) == std::ssize(axes.series)) {
    return {replace_all(sentences[0], "the winner", "The winner")};
  }
  if (const std::size_t count = lines.size(); count > max_lines) {
    lines.resize(max_lines - 1);
    lines.push_back(fmt::format("The CSV's `best` column has the winners of {} more series.",
                                count - lines.size()));
  }
  return lines;
}

std::vector<std::size_t> key_points(const Findings& findings) {
  // Maps each verdict to its largest factor and point. Later points win ties, as sizes tend to
  // grow.
  std::map<stats::Verdict, std::pair<double, std::size_t>> largest;
  for (std::size_t p = 0; p < findings.points.size(); ++p) {
    for (const results::RowJudgement& row : findings.points[p].judgement.rows) {
      if (!row.contrast) continue;
      const stats::Verdict verdict = row.contrast->verdict;
      const bool differs = verdict == stats::Verdict::faster || verdict == stats::Verdict::slower;
      const double size =
          differs ? std::abs(std::log(row.contrast->speedup.value)) : row.time_ns->median.value;
      auto& held = largest.try_emplace(verdict, size, p).first->second;
      held = std::max(held, {size, p});
    }
  }
  std::vector<std::size_t> points;
  for (const auto& [verdict, entry] : largest) {  // faster, slower, same, unclear
    const bool wanted = verdict == stats::Verdict::unclear ? points.empty() : points.size() < 2;
    if (wanted && !contains(points, entry.second)) points.push_back(entry.second);
  }
  std::ranges::sort(points);
  return points;
}

}  // namespace gpuexp::report
