#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "report/columns.h"
#include "report/evidence.h"
#include "report/notes.h"
#include "report/phrases.h"
#include "report/text/tables.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using Group = Column::Group;
using results::JudgedPoint;
using results::Row;
using results::RowJudgement;
using Indices = std::vector<std::size_t>;
using Lines = std::vector<std::string>;

constexpr std::size_t max_rows = 30;          // with more rows, some are left out
constexpr std::size_t fastest_shown = 12;     // the fastest rows, which are always listed
constexpr std::size_t failures_shown = 3;     // the limit is per status
constexpr std::size_t fastest_explained = 3;  // the rows that get evidence when some are left out

// Returns the rows in file order, or fastest first if there are families or many rows. CPU times
// are never ranked.
Indices order_of(const JudgedPoint& judged) {
  const auto& rows = judged.point->rows;
  Indices order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  const bool has_family = std::ranges::any_of(
      rows, [](const Row& row) { return !row.params.empty() && row.name != row.family; });
  const bool has_verdicts = judged.judgement.fastest ||
                            std::ranges::any_of(judged.judgement.rows, &RowJudgement::is_baseline);
  if (has_verdicts && (has_family || rows.size() > max_rows)) {
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return median_ns(judged, i); });
  }
  return order;
}

// Keeps in `order` the fastest rows, each family's best, the baseline, the slowest and a few of
// each failure. Returns the omitted rows.
Indices leave_out(const JudgedPoint& judged, Indices& order) {
  if (order.size() <= max_rows) return {};
  std::size_t timed_left = std::ranges::count_if(
      judged.judgement.rows, [](const RowJudgement& row) { return row.time_ns.has_value(); });
  std::set<std::string> families;
  std::map<Status, std::size_t> seen;
  Indices kept;
  Indices omitted;
  for (const std::size_t i : order) {
    const Row& row = judged.point->rows[i];
    const RowJudgement& verdict = judged.judgement.rows[i];
    const std::size_t rank = seen[row.status]++;
    bool keep = rank < failures_shown;
    if (verdict.time_ns) {
      const bool is_best_of_family =
          families.size() < fastest_shown &&
          families.insert(row.family.empty() ? row.name : row.family).second;
      keep = --timed_left == 0 || rank < (verdict.best ? max_rows : fastest_shown) ||
             is_best_of_family || (verdict.is_baseline && row.role == Role::declared);
    }
    (keep ? kept : omitted).push_back(i);
  }
  order = std::move(kept);
  return omitted;
}

// Under `--against`, an edit leaves most variants' code as it was. If there are several such, this
// removes them and their twins from `order`, and returns their names. A row stays if it is the best
// or if more is to be said of it.
Lines take_unchanged(const JudgedPoint& judged, const std::vector<Notes>& notes, Indices& order) {
  constexpr std::size_t min_folded = 3;
  const auto is_about_code = [](const Note& note) { return note.kind == Note::Kind::code; };
  std::set<std::size_t> folded;
  Lines names;
  for (const std::size_t i : order) {
    const Row& row = judged.point->rows[i];
    const RowJudgement& verdict = judged.judgement.rows[i];
    if (row.baseline.empty() || !verdict.contrast || !verdict.contrast->identical || verdict.best ||
        !std::ranges::all_of(notes[i], is_about_code))
      continue;
    folded.insert({i, *verdict.baseline});
    names.push_back(row.name);
  }
  if (names.size() < min_folded || folded.size() == order.size()) return {};
  std::erase_if(order, [&](std::size_t i) { return folded.contains(i); });
  return names;
}

void print_omitted(Printer& out, const JudgedPoint& judged, const Indices& omitted) {
  if (omitted.empty()) return;
  std::map<Status, std::size_t> counts;
  Lines tied;
  for (const std::size_t i : omitted) {
    ++counts[judged.point->rows[i].status];
    if (judged.judgement.rows[i].best) tied.push_back(judged.point->rows[i].name);
  }
  out.gap();
  if (!tied.empty()) out.paragraph({"Also tied with the best: " + listed(tied, max_rows) + "."}, 2);
  out.paragraph({fmt::format("{} of {} variants are not listed ({}); --csv has them all.",
                             omitted.size(), judged.point->rows.size(), describe(counts)),
                 Style::dim},
                2);
}

// Removes and returns the notes that all rows share, if there are several rows.
Notes take_common(std::vector<Notes>& notes) {
  Notes common = notes.size() > 1 ? notes[0] : Notes{};
  for (const Notes& lines : notes) {
    std::erase_if(common, [&](const Note& note) { return !contains(lines, note); });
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
  const auto rows = collect(order, [&](std::size_t i) { return row_at(judged, i); });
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

void print_runner_up(Printer& out, const JudgedPoint& judged, const std::string& opening) {
  const Lines lines = evidence_against_runner_up(judged);
  if (lines.empty()) return;
  out.gap();
  out.paragraph({opening + describe_runner_up(judged) + ":"}, 2);
  for (const std::string& line : lines) out.paragraph({line, Style::dim}, 6);
}

void print_point(Printer& out, const JudgedPoint& judged) {
  const auto& [point, judgement] = judged;
  if (point->rows.empty()) return;
  Indices order = order_of(judged);
  std::vector<Notes> row_notes = notes(*point, judgement);
  const Notes common = take_common(row_notes);
  const Lines unchanged = take_unchanged(judged, row_notes, order);
  const Indices omitted = leave_out(judged, order);

  Grid grid = grid_for(judged, order,
                       {Group::variant, Group::time, Group::rate, Group::verdict, Group::show});
  std::ranges::find(grid.columns, "verdict", &Grid::Column::title)->title = against_title(judged);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const std::size_t i = order[rank];
    const RowJudgement& verdict = judgement.rows[i];
    Grid::Line& line = grid.lines[rank];
    if (verdict.baseline && rank < (omitted.empty() ? max_rows : fastest_explained)) {
      for (std::string& text : evidence(*point, judgement, i, *verdict.baseline)) {
        line.below.push_back({std::move(text), Style::dim});
      }
    }
    for (const Note& note : row_notes[i]) line.below.push_back(note.cell());
  }
  out.gap();
  out.grid(std::move(grid));
  if (!unchanged.empty()) {
    out.gap();
    out.paragraph(
        {"Identical machine code at both revisions: " + listed(unchanged, max_rows) + "."}, 2);
  }
  print_omitted(out, judged, omitted);
  if (!common.empty()) out.gap();
  for (const Note& note : common) out.labelled({"  all:"}, note.cell(), 7);
  print_runner_up(out, judged);
  print_counters(out, judged, order);
}

}  // namespace gpuexp::report
