#include "report/text/point_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core_types/to_string.h"
#include "report/columns.h"
#include "report/evidence.h"
#include "report/notes.h"
#include "report/numbers.h"
#include "report/phrases.h"

namespace gpuexp::report {
namespace {

using Group = Column::Group;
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
             (verdict.is_baseline && row.role == Role::declared);
    }
    (keep ? kept : rest).push_back(i);
  }
  order = std::move(kept);
  return rest;
}

void print_rest(Printer& out, const JudgedPoint& judged, const Indices& rest) {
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
Notes take_common(std::vector<Notes>& notes) {
  Notes common = notes.size() > 1 ? notes[0] : Notes{};
  for (const Notes& lines : notes) {
    std::erase_if(common, [&](const Note& note) { return std::ranges::count(lines, note) == 0; });
  }
  for (Notes& lines : notes) {
    for (const Note& note : common) std::erase(lines, note);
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

Grid grid_for(const JudgedPoint& judged, const Indices& order,
              std::initializer_list<Group> groups) {
  std::vector<JudgedRow> rows;
  for (const std::size_t i : order) rows.push_back(row_at(judged, i));
  return grid_of(columns_of({&judged, 1}, groups), rows);
}

}  // namespace

std::string member_name(const Row& row) {
  return row.name.starts_with(row.family + ".") ? row.name.substr(row.family.size() + 1) : row.name;
}

void print_counters(Printer& out, const JudgedPoint& judged, Indices rows) {
  std::erase_if(rows, [&](std::size_t i) { return judged.point->rows[i].counters.empty(); });
  if (rows.empty()) return;
  Grid grid = grid_for(judged, rows, {Group::variant, Group::counter});
  grid.columns[0].title = "counters";
  out.gap();
  out.grid(std::move(grid));
}

void print_lead(Printer& out, const JudgedPoint& judged, const std::string& opening) {
  const Lines lines = evidence_on_lead(judged);
  if (lines.empty()) return;
  out.gap();
  out.paragraph({opening + describe_lead(judged) + ":"}, 2);
  for (const std::string& line : lines) out.paragraph({line, Style::dim}, 6);
}

void print_point(Printer& out, const JudgedPoint& judged) {
  const auto& [point, judgement] = judged;
  if (point->rows.empty()) return;
  Indices order = order_of(judged);
  const Indices rest = leave_out(judged, order);
  std::vector<Notes> row_notes = notes(*point, judgement);
  const Notes common = take_common(row_notes);

  Grid grid = grid_for(judged, order,
                       {Group::variant, Group::time, Group::rate, Group::verdict, Group::show});
  std::ranges::find(grid.columns, "verdict", &Grid::Column::title)->title = against_title(judged);
  for (std::size_t place = 0; place < order.size(); ++place) {
    const std::size_t i = order[place];
    const RowJudgement& verdict = judgement.rows[i];
    Grid::Line& line = grid.lines[place];
    if (verdict.baseline && place < (rest.empty() ? most_rows : explained)) {
      for (std::string& text : evidence(*point, judgement, i, *verdict.baseline)) {
        line.below.push_back({std::move(text), Style::dim});
      }
    }
    for (const Note& note : row_notes[i]) line.below.push_back(note.cell());
  }
  out.gap();
  out.grid(std::move(grid));
  print_rest(out, judged, rest);
  if (!common.empty()) out.gap();
  for (const Note& note : common) out.labelled({"  all:"}, note.cell(), 7);
  print_lead(out, judged);
  print_counters(out, judged, order);
}

}  // namespace gpuexp::report
