// Who wins along a sweep, and where the differences are largest.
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

// Neighbouring points with the same winners.
struct Stretch {
  Names winners;
  const results::Point* first;
  const results::Point* last;
};

// Nobody, where there was no contest, or too few samples to decide one.
Names winners_at(const results::JudgedPoint& judged) {
  Names names;
  std::size_t contestants = 0;
  for (std::size_t i = 0; i < judged.point->rows.size(); ++i) {
    const results::Row& row = judged.point->rows[i];
    if (judged.judgement.rows[i].best) names.push_back(row.name);
    const auto& time_ns = judged.judgement.rows[i].time_ns;
    if (time_ns && time_ns->median.bounded() && row.checked && row.weak.empty() &&
        row.role == Role::declared)
      ++contestants;
  }
  return contestants > 1 ? names : Names{};
}

// With `past_ties`, a stretch goes on for as long as any one variant stays among the best.
std::vector<Stretch> stretches_of(const Findings& findings, const Series& series, bool past_ties) {
  std::vector<Stretch> stretches;
  for (const std::size_t p : series.points) {
    const results::Point* point = findings.points[p].point;
    Names names = winners_at(findings.points[p]);
    if (names.empty()) continue;
    Names common = stretches.empty() ? Names{} : stretches.back().winners;
    const bool unchanged = common == names;
    if (past_ties) {
      const std::unordered_set<std::string> now(names.begin(), names.end());
      std::erase_if(common, [&](const std::string& name) { return !now.contains(name); });
    }
    if (past_ties ? !common.empty() : unchanged) {
      stretches.back().winners = std::move(common);
      stretches.back().last = point;
    } else {
      stretches.push_back({std::move(names), point, point});
    }
  }
  return stretches;
}

std::string story_of(const Findings& findings, const Axes& axes, const Series& series) {
  constexpr std::size_t most_stretches = 4;
  const std::vector<Stretch> exact = stretches_of(findings, series, false);
  const std::vector<Stretch> loose = stretches_of(findings, series, true);
  if (exact.empty()) return {};
  const auto between = [&](const Stretch& before, const Stretch& after) {
    return fmt::format("between {} = {} and {}", axes.along, text_of(*before.last, axes.along),
                       text_of(*after.first, axes.along));
  };
  if (loose.size() == 1) {  // nobody is overtaken
    const Names& names = loose[0].winners;
    if (names.size() > 1) return listed(names) + " are tied throughout.";
    if (exact.size() == 1) return names[0] + " wins throughout.";
    if (exact.size() > 2 || (exact[0].winners != names && exact[1].winners != names)) {
      return names[0] + " wins or ties throughout.";
    }
    return fmt::format("{} wins or ties throughout; its lead {} {}.", names[0],
                       exact[0].winners == names ? "ends" : "begins", between(exact[0], exact[1]));
  }
  const std::vector<Stretch>& stretches = exact.size() < most_stretches ? exact : loose;
  const auto who = [](const Stretch& stretch) {
    return (stretch.winners.size() > 1 ? "a tie of " : "") + listed(stretch.winners, 3);
  };
  std::string story = "the winner changes from " + who(stretches[0]);
  for (std::size_t i = 1; i < std::min(stretches.size(), most_stretches); ++i) {
    story += fmt::format("{} to {} {}", i > 1 ? ", then" : "", who(stretches[i]),
                         between(stretches[i - 1], stretches[i]));
  }
  if (stretches.size() <= most_stretches) return story + ".";
  return fmt::format("{}, and {}.", story, counted(stretches.size() - most_stretches, "more time"));
}

}  // namespace

Names winners(const Findings& findings, const Axes& axes) {
  constexpr std::size_t most_lines = 12;
  if (axes.along.empty()) return {};
  Names stories;
  Names lines;
  for (const Series& series : axes.series) {
    std::string story = story_of(findings, axes, series);
    if (story.empty()) continue;
    lines.push_back(fmt::format("At {}, {}", to_string(series.fixed), story));
    stories.push_back(std::move(story));
  }
  if (!stories.empty() && std::ranges::count(stories, stories[0]) == std::ssize(axes.series)) {
    return {replace_all(stories[0], "the winner changes", "The winner changes")};
  }
  if (const std::size_t count = lines.size(); count > most_lines) {
    lines.resize(most_lines - 1);
    lines.push_back(fmt::format("The CSV's `best` column has the winners of {} more series.",
                                count - lines.size()));
  }
  return lines;
}

std::vector<std::size_t> telling_points(const Findings& findings) {
  // For each verdict, its largest factor. Among equals the last wins, as sizes tend to grow.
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
  for (const auto& [verdict, place] : largest) {  // faster, slower, same, unclear
    const bool wanted = verdict == stats::Verdict::unclear ? points.empty() : points.size() < 2;
    if (wanted && std::ranges::count(points, place.second) == 0) points.push_back(place.second);
  }
  std::ranges::sort(points);
  return points;
}

}  // namespace gpuexp::report
