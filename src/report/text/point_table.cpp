#include "report/text/point_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "report/evidence.h"
#include "report/notes.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "values/words.h"

namespace gpuexp::report {
namespace {

using results::JudgedPoint;
using results::Row;
using results::RowJudgement;
using Indices = std::vector<std::size_t>;
using Lines = std::vector<std::string>;

constexpr std::size_t most_rows = 30;      // beyond these, some are left out
constexpr std::size_t leaders = 12;        // that are always listed
constexpr std::size_t failures_shown = 3;  // of each status
constexpr std::size_t explained = 3;       // the leaders that get evidence when rows are left out

// File order, or fastest first where there are families or many rows. CPU times rank nothing.
Indices order_of(const JudgedPoint& judged) {
  const auto& rows = judged.point->rows;
  Indices order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  const bool has_family = std::ranges::any_of(
      rows, [](const Row& row) { return !row.params.empty() && row.name != row.family; });
  const bool has_verdicts = judged.judgement.fastest ||
                            std::ranges::any_of(judged.judgement.rows, &RowJudgement::is_baseline);
  if (has_verdicts && (has_family || rows.size() > most_rows)) {
    std::ranges::stable_sort(order, {}, [&](std::size_t i) {
      const auto& time_ns = judged.judgement.rows[i].time_ns;
      return time_ns ? time_ns->median.value : INFINITY;
    });
  }
  return order;
}

// Leaves in `order` the leaders, each family's first, the baseline, the slowest and a few of each
// failure, and returns the rest.
Indices leave_out(const JudgedPoint& judged, Indices& order) {
  if (order.size() <= most_rows) return {};
  std::size_t timed_left = std::ranges::count_if(
      judged.judgement.rows, [](const RowJudgement& row) { return row.time_ns.has_value(); });
  std::set<std::string> families;
  std::map<Status, std::size_t> seen;
  Indices kept;
  Indices rest;
  for (const std::size_t i : order) {
    const Row& row = judged.point->rows[i];
    const RowJudgement& verdict = judged.judgement.rows[i];
    const std::size_t place = seen[row.status]++;
    bool keep = place < failures_shown;
    if (verdict.time_ns) {
      const bool heads_family = families.size() < leaders &&
                                families.insert(row.family.empty() ? row.name : row.family).second;
      keep = --timed_left == 0 || place < (verdict.best ? most_rows : leaders) || heads_family ||
             (verdict.is_baseline && !row.from_revision);
    }
    (keep ? kept : rest).push_back(i);
  }
  order = std::move(kept);
  return rest;
}

void print_rest(Terminal& out, const JudgedPoint& judged, const Indices& rest) {
  if (rest.empty()) return;
  std::map<Status, std::size_t> counts;
  Lines tied;
  for (const std::size_t i : rest) {
    ++counts[judged.point->rows[i].status];
    if (judged.judgement.rows[i].best) tied.push_back(judged.point->rows[i].name);
  }
  Lines parts;
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, name_of(status)));
  }
  out.gap();
  if (!tied.empty())
    out.paragraph({"Also tied with the best: " + listed(tied, most_rows) + "."}, 2);
  out.paragraph({fmt::format("{} of {} variants are not listed ({}); --csv has them all.",
                             rest.size(), judged.point->rows.size(), listed(parts, parts.size())),
                 Style::dim},
                2);
}

// Takes out the notes that every one of several rows has.
Lines take_common(std::vector<Lines>& notes) {
  Lines common = notes.size() > 1 ? notes[0] : Lines{};
  for (const Lines& lines : notes) {
    std::erase_if(common,
                  [&](const std::string& note) { return std::ranges::count(lines, note) == 0; });
  }
  for (Lines& lines : notes) {
    for (const std::string& note : common) std::erase(lines, note);
  }
  return common;
}

std::string against_title(const JudgedPoint& judged) {
  std::set<std::size_t> baselines;
  for (const RowJudgement& row : judged.judgement.rows) {
    if (row.baseline) baselines.insert(*row.baseline);
  }
  if (baselines.empty()) return {};
  const std::string& name = judged.point->rows[*baselines.begin()].name;
  return "against " + (baselines.size() == 1 && name.size() <= 24 ? name : "its baseline");
}

std::vector<Cell> cells_of(const Row& row, const RowJudgement& judged, bool mark_best) {
  if (!judged.time_ns)
    return {{row.name}, {std::string(name_of(row.status)), style_of(row.status)}};
  const auto shown = [](const std::optional<double>& value, double unit, auto format) {
    return Cell{value ? format(*value / unit) : ""};
  };
  const stats::Estimate& time_ns = judged.time_ns->median;
  const bool has_interval = time_ns.bounded() && time_ns.value > 0;
  const bool best = judged.best && mark_best;
  return {{row.name, best ? Style::bold : Style::plain},
          {format_time(time_ns.value)},
          {has_interval ? format_percent(time_ns.reach() / time_ns.value) : ""},
          shown(judged.rates.bytes_per_s, 1e9, format_number),
          shown(judged.rates.share_of_peak, 1, format_percent),
          shown(judged.rates.flops_per_s, 1e9, format_number),
          shown(judged.rates.items_per_s, 1, format_count),
          judged.contrast ? Cell{describe(*judged.contrast), style_of(judged.contrast->verdict)}
                          : Cell{std::string(verdict_word(judged))},
          {best ? "best" : "", Style::bold}};
}

// Puts each figure in the column of its name, from `first` on, and adds that column if need be.
void add_figures(Grid& grid, std::size_t first, const results::Figures& figures,
                 std::string (*title_of)(const std::string&)) {
  std::vector<Cell>& cells = grid.lines.back().cells;
  for (const auto& [name, value] : figures) {
    const std::string title = title_of(name);
    std::size_t c = first;
    while (c < grid.columns.size() && grid.columns[c].title != title) ++c;
    if (c == grid.columns.size()) grid.columns.push_back({.title = title, .minor = true});
    cells.resize(grid.columns.size());
    cells[c].text = format_count(value);
  }
}

}  // namespace

Style style_of(stats::Verdict verdict) {
  return std::array{Style::good, Style::bad, Style::plain, Style::warning}.at(
      static_cast<int>(verdict));
}

Style style_of(Status status) { return status == Status::skipped ? Style::warning : Style::bad; }

std::string member_name(const Row& row) {
  return row.name.starts_with(row.family + ".") ? row.name.substr(row.family.size() + 1) : row.name;
}

void print_counters(Terminal& out, const results::Point& point, const Indices& rows) {
  Grid grid{.columns = {{"counters", Align::left}}};
  for (const std::size_t i : rows) {
    if (point.rows[i].counters.empty()) continue;
    grid.lines.push_back({{{point.rows[i].name}}});
    add_figures(grid, 1, point.rows[i].counters, counter_title);
  }
  if (grid.lines.empty()) return;
  out.gap();
  out.grid(std::move(grid));
}

void print_point(Terminal& out, const JudgedPoint& judged) {
  const auto& [point, judgement] = judged;
  Indices order = order_of(judged);
  const Indices rest = leave_out(judged, order);
  std::vector<Lines> row_notes = notes(*point, judgement);
  const Lines common = take_common(row_notes);

  const auto minor = [](const char* title) { return Column{.title = title, .minor = true}; };
  Grid grid{.columns = {{"variant", Align::left},
                        {"time"},
                        {"±99%"},
                        minor("GB/s"),
                        minor("of peak"),
                        minor("GFLOP/s"),
                        minor("items/s"),
                        {against_title(judged), Align::left},
                        {"", Align::left}}};
  const std::size_t first_show = grid.columns.size();
  for (const std::size_t i : order) {
    const Row& row = point->rows[i];
    const RowJudgement& verdict = judgement.rows[i];
    Grid::Line& line = grid.lines.emplace_back();
    line.cells = cells_of(row, verdict, order.size() > 1);
    add_figures(grid, first_show, row.shows, [](const std::string& name) { return name; });
    if (verdict.baseline && grid.lines.size() <= (rest.empty() ? most_rows : explained)) {
      for (std::string& text : evidence(*point, judgement, i, *verdict.baseline)) {
        line.below.push_back({std::move(text), Style::dim});
      }
    }
    for (std::string& text : row_notes[i]) line.below.push_back({std::move(text), Style::warning});
  }
  out.gap();
  out.grid(std::move(grid));
  print_rest(out, judged, rest);
  if (!common.empty()) out.gap();
  for (const std::string& text : common) out.labelled({"  all:"}, {text, Style::warning}, 7);
  print_counters(out, *point, order);
}

}  // namespace gpuexp::report
