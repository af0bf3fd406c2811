#include "report/tuning.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core_types/to_string.h"
#include "report/axes.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "results/screening.h"

namespace gpuexp::report {
namespace {

using results::Row;
using Rows = std::vector<const Row*>;

// A family is a variant with swept parameters, and a member is one combination of their values.
Rows members_of(const results::Point& point, const std::string& family) {
  Rows members;
  for (const std::span<const Row> rows : {std::span(point.rows), results::screened_rows(point)}) {
    for (const Row& row : rows) {
      if (row.family == family && row.role == Role::declared) members.push_back(&row);
    }
  }
  return members;
}

double time_ns(const Row* row) { return std::max(stats::median(row->samples_ns), 1.0); }

// Returns the row's swept parameters, which are those in its name.
Params swept_in(const Row& row) {
  Params swept = row.params;
  std::erase_if(swept, [&](const auto& param) {
    return !contains(row.name, fmt::format(".{}={}", param.first, to_string(param.second)));
  });
  return swept;
}

std::string describe_members_tried(const Rows& members, const results::Screening::Family& family) {
  std::map<Status, std::size_t> counts;
  for (const Row* row : members) ++counts[row->status];
  const auto tried = static_cast<double>(members.size());
  std::string text =
      fmt::format("{}: all {} were tried", family.name, counted(members.size(), "member"));
  if (tried != family.members || family.is_estimate) {
    text = fmt::format("{}: {} of {} members were tried ({:.2g}%)", family.name, members.size(),
                       family.is_estimate ? "about " + format_count(family.members)
                                          : fmt::format("{:.0f}", family.members),
                       std::min(100 * tried / family.members, 99.0));
  }
  counts.erase(Status::ok);
  return text + (counts.empty() ? "" : "; " + describe(counts)) + ". --csv has each.";
}

// Adds a remark on the first member of each status that failed or was skipped in screening.
void add_failures(const Rows& members, Tuning& tuning) {
  std::map<Status, const Row*> firsts;
  for (const Row* row : members) {
    if (row->screening && row->status != Status::ok) firsts.emplace(row->status, row);
  }
  for (const auto& [status, row] : firsts) {
    tuning.remarks.push_back(
        {fmt::format("{}, {}: {}", row->name, name_of(status), split(row->reason, '\n').front()),
         status == Status::skipped ? Style::dim : Style::warning});
  }
}

// Tabulates how much slower than the winner each parameter's other values are. A value's time is
// that of the fastest configuration that uses it.
Grid sensitivity_table(const Row& winner, const Rows& ranked) {
  Grid grid{{{"parameter", Align::left}, {"best"}, {"next best"}, {"costs"}, {"worst"}, {"costs"}}};
  const double best_ns = time_ns(&winner);
  std::multimap<double, Grid::Line, std::greater<>> lines;
  for (const auto& [name, best] : swept_in(winner)) {
    std::map<Value, double> others;
    for (const Row* row : ranked) {
      const Value* value = value_of(row->params, name);
      if (value == nullptr || *value == best) continue;
      double& min_ns = others.try_emplace(*value, INFINITY).first->second;
      min_ns = std::min(min_ns, time_ns(row));
    }
    if (others.empty()) continue;
    const auto cost = [&](double ns) {
      return Cell{ns < 2 * best_ns ? fmt::format("{:.0f}%", std::max(100 * (ns / best_ns - 1), 0.0))
                                   : format_number(ns / best_ns) + "x"};
    };
    const auto [next, worst] =
        std::ranges::minmax_element(others, {}, &decltype(others)::value_type::second);
    Grid::Line line{
        {{name}, {to_short_string(best)}, {to_short_string(next->first)}, cost(next->second)}};
    if (others.size() > 1)
      line.cells.insert(line.cells.end(), {{to_short_string(worst->first)}, cost(worst->second)});
    lines.emplace(worst->second, std::move(line));
  }
  for (auto& [worst_ns, line] : lines) grid.lines.push_back(std::move(line));
  return grid;
}

// Returns YAML for an expression that evaluates to `value`.
std::string as_yaml(const Value& value) {
  const auto* word = std::get_if<std::string>(&value);
  const auto is_plain = [](char c) { return is_alphanumeric(c) || c == '_'; };
  if (word == nullptr ||
      (!word->empty() && !is_digit(word->front()) && std::ranges::all_of(*word, is_plain)))
    return to_string(value);
  return fmt::format("\"'{}'\"", replace_all(replace_all(*word, "\\", "\\\\"), "\"", "\\\""));
}

std::vector<Cell> winning_params_as_yaml(const Row& winner, bool may_search) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : swept_in(winner)) parts.push_back(name + ": " + as_yaml(value));
  return {{fmt::format("To pin the fastest, put these in place of the lists of {}{}:",
                       winner.family, may_search ? ", and remove any `search`" : "")},
          {fmt::format("  params: {{{}}}", join(parts, ", ")), Style::bold, true}};
}

void add_winner(const results::JudgedPoint& judged, Rows ranked, Tuning& tuning) {
  const results::Point& point = *judged.point;
  std::erase_if(ranked, [](const Row* row) { return !results::can_be_best(*row); });
  const auto is_finalist = [](const Row* row) { return !row->screening; };
  // The finalists are the members that were timed in full, not only screened. They lead `ranked`.
  const auto finalists = std::ranges::count_if(ranked, is_finalist);
  if (finalists == 0 || !judged.judgement.fastest) return;
  const Row* fastest = &point.rows[*judged.judgement.fastest];
  const Row& winner = contains(ranked, fastest)
                          ? *fastest
                          : *std::ranges::min(std::span(ranked).first(finalists), {}, time_ns);
  const auto as_fast = std::ranges::count_if(ranked, [&](const Row* row) {
    return !is_finalist(row) && time_ns(row) <= (1 + point.margin) * time_ns(&winner);
  });
  if (as_fast > 0) {
    tuning.remarks.push_back({fmt::format("The final comparison had no room for {} that may be as "
                                          "fast; narrow the ranges to compare them.",
                                          counted(as_fast, "more member")),
                              Style::dim});
  }
  tuning.influence = sensitivity_table(winner, ranked);
  tuning.pin = winning_params_as_yaml(winner, !tuning.coverage.empty());
}

}  // namespace

std::vector<Tuning> tunings(const results::JudgedPoint& judged, bool with_small) {
  constexpr std::size_t min_to_rank = 4;
  const results::Point& point = *judged.point;
  std::vector<Tuning> all;
  std::vector<std::string> summarised;
  for (const auto& family :
       point.screening ? point.screening->families : std::vector<results::Screening::Family>()) {
    const Rows members = members_of(point, summarised.emplace_back(family.name));
    Tuning& tuning = all.emplace_back(Tuning{describe_members_tried(members, family)});
    add_failures(members, tuning);
    add_winner(judged, members, tuning);
  }
  if (results::lacks_final(point) && !all.empty()) {
    all.back().remarks.push_back(
        {point.screening->is_split
             ? "The final comparison, which names the winner, has not run. Once all shards are "
               "done, join their files with "
               "`cat`, and "
               "run once more with that as --out, with --resume and without --shard."
             : "The final comparison, which names the winner, has not run; add --resume to run it.",
         Style::warning});
  }
  for (const Row& row : point.rows) {
    if (!with_small || swept_in(row).empty() || contains(summarised, row.family)) continue;
    const Rows members = members_of(point, summarised.emplace_back(row.family));
    if (members.size() >= min_to_rank) add_winner(judged, members, all.emplace_back());
  }
  std::erase_if(all,
                [](const Tuning& tuning) { return tuning.coverage.empty() && tuning.pin.empty(); });
  return all;
}

}  // namespace gpuexp::report
