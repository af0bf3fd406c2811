#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <unordered_map>

#include "core_types/to_string.h"
#include "report/columns.h"
#include "report/evidence.h"
#include "report/notes.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/text/tables.h"
#include "results/mean_speedups.h"

namespace gpuexp::report {
namespace {

using results::Findings;
using results::JudgedPoint;
using results::Row;
using results::RowJudgement;
using Indices = std::vector<std::size_t>;

constexpr std::size_t max_columns = 12;  // with more, a family is shown by its fastest member
constexpr std::size_t max_notes = 12;    // the limit is per status

// Assigns each point's rows to the table's columns.
class Layout {
 public:
  Layout(const Findings& findings, const Axes& axes) : findings_(findings), axes_(axes) {
    std::unordered_map<std::string, std::size_t> columns;
    for (const JudgedPoint& judged : findings.points) {
      auto& shown = rows_.emplace_back();
      for (std::size_t i = 0; i < judged.point->rows.size(); ++i) {
        const Row& row = judged.point->rows[i];
        const bool is_collapsed =
            collapses_families() && !row.family.empty() && row.family != row.name;
        const std::string& title = !is_collapsed                ? row.name
                                   : row.role == Role::revision ? row.family + " before"
                                                                : row.family;
        const std::size_t c = columns.emplace(title, titles_.size()).first->second;
        if (c == titles_.size()) titles_.push_back(title);
        auto& held = shown.try_emplace(c, i).first->second;
        if (median_ns(judged, i) < median_ns(judged, held)) held = i;
      }
    }
  }

  bool collapses_families() const { return axes_.variants.size() > max_columns; }

  // Prints a line for each point and a column for each variant, unless every cell is empty.
  using Fill = std::function<Cell(const JudgedRow&)>;
  void print(Printer& out, const std::string& caption, Align align, const Fill& fill) const {
    const auto& keys = axes_.varying.size() <= 4 ? axes_.varying : axes_.names;
    Grid grid{.key_columns = keys.size()};
    for (const std::string& name : keys) grid.columns.push_back({name});
    for (const std::string& title : titles_) grid.columns.push_back({title, align});
    bool any = false;
    for (std::size_t p = 0; p < rows_.size(); ++p) {
      const auto& [point, judgement] = findings_.points[p];
      auto& cells = grid.lines.emplace_back().cells;
      cells.resize(grid.columns.size());
      for (std::size_t k = 0; k < keys.size(); ++k) cells[k].text = text_of(*point, keys[k]);
      for (const auto& [c, i] : rows_[p]) {
        cells[keys.size() + c] = fill(row_at(findings_.points[p], i));
        any |= !cells[keys.size() + c].text.empty();
      }
    }
    if (!any) return;
    out.gap();
    if (!caption.empty()) out.paragraph({caption}, 2);
    out.grid(std::move(grid));
  }

 private:
  const Findings& findings_;
  const Axes& axes_;
  std::vector<std::string> titles_;
  std::vector<std::map<std::size_t, std::size_t>> rows_;  // per point: column to row index
};

Cell time_and_verdict(const JudgedRow& at) {
  const RowJudgement& judged = at.judged;
  if (!judged.time_ns) return {std::string(name_of(at.row.status)), style_of(at.row.status)};
  const auto& contrast = judged.contrast;
  return {
      fmt::format("{:>7}{}{}{}", format_time(judged.time_ns->median.value), judged.best ? "*" : " ",
                  contrast ? " " : "", contrast ? describe_briefly(*contrast) : ""),
      contrast ? style_of(contrast->verdict) : Style::plain};
}

void print_legend(Printer& out, const Findings& findings, const Axes& axes) {
  const auto& baselines = axes.baselines;
  const bool any_best = std::ranges::any_of(
      findings.points, [](auto& at) { return at.judgement.fastest.has_value(); });
  std::string legend = any_best ? "* the best, or tied with it. " : "";
  if (!baselines.empty()) {
    legend += fmt::format("Verdicts are against {}.",
                          baselines.size() == 1 ? *baselines.begin() : "each variant's baseline");
  }
  if (!legend.empty()) out.paragraph({legend, Style::dim}, 2);
}

bool items_differ(const JudgedPoint& judged) {
  const std::vector<Row>& rows = judged.point->rows;
  return std::ranges::any_of(rows,
                             [&](const Row& row) { return row.work.items != rows[0].work.items; });
}

void print_figures(Printer& out, const Findings& findings, const Layout& layout) {
  for (const Column& column :
       columns_of(findings.points, {Column::Group::rate, Column::Group::show})) {
    // If all variants have the same `items`, their rate would only restate the times.
    const bool restates = column.group == Column::Group::rate && column.key == "items_per_s" &&
                          std::ranges::none_of(findings.points, items_differ);
    if (!restates) layout.print(out, column.title, Align::right, column.cell);
  }
}

// The rows that share a note: all of these variants, at all of these points.
struct NoteScope {
  bool ok;  // declared first, so that failures sort first
  Status status;
  std::vector<std::string> variants;
  Indices points;

  auto operator<=>(const NoteScope&) const = default;
};

std::map<NoteScope, Notes> gather_notes(const Findings& findings) {
  std::map<std::pair<Status, Note>, std::map<std::string, Indices>> points_by_note;
  for (std::size_t p = 0; p < findings.points.size(); ++p) {
    const auto& [point, judgement] = findings.points[p];
    std::vector<Notes> all = notes(*point, judgement);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Row& row = point->rows[i];
      for (Note& text : all[i])
        points_by_note[{row.status, std::move(text)}][row.name].push_back(p);
    }
  }
  std::map<NoteScope, Notes> gathered;
  for (const auto& [note, by_variant] : points_by_note) {
    const auto& [status, text] = note;
    std::map<Indices, std::vector<std::string>> variants;
    for (const auto& [name, points] : by_variant) variants[points].push_back(name);
    for (const auto& [points, names] : variants) {
      gathered[{status == Status::ok, status, names, points}].push_back(text);
    }
  }
  return gathered;
}

void print_notes(Printer& out, const Findings& findings, const Axes& axes) {
  std::map<Status, std::size_t> groups;
  std::size_t left_out = 0;
  out.gap();
  for (const auto& [scope, texts] : gather_notes(findings)) {
    if (groups[scope.status]++ >= max_notes) {
      left_out += texts.size();
      continue;
    }
    const auto& names = scope.variants;
    const bool all = names.size() > 2 && names.size() == axes.variants.size();
    out.paragraph({fmt::format("{}{} at {}:", all ? "Every variant" : listed(names),
                               scope.ok ? "" : fmt::format(", {}", name_of(scope.status)),
                               describe_points(findings, axes, scope.points))},
                  2);
    for (const Note& note : texts) out.paragraph(note.cell(), 6);
  }
  if (left_out > 0) {
    out.paragraph({counted(left_out, "more note") + ": --csv has them all.", Style::dim}, 2);
  }
}

void print_evidence(Printer& out, const JudgedPoint& judged, const std::string& label) {
  const auto& [point, judgement] = judged;
  bool any = false;
  for (std::size_t i = 0; i < point->rows.size(); ++i) {
    const RowJudgement& row = judgement.rows[i];
    if (!row.baseline) continue;
    const std::vector<std::string> lines = evidence(*point, judgement, i, *row.baseline);
    if (lines.empty()) continue;
    if (!std::exchange(any, true)) out.gap();
    out.paragraph(
        {fmt::format("At {}, {} is {}:", label, point->rows[i].name, describe(*row.contrast))}, 2);
    for (const std::string& line : lines) out.paragraph({line, Style::dim}, 6);
  }
  print_runner_up(out, judged, "At " + label + ", ");
  if (std::ranges::all_of(point->rows, [](const Row& row) { return row.counters.empty(); })) return;
  Indices rows(point->rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  out.gap();
  out.paragraph({fmt::format("Counters at {} (--csv has every point's):", label)}, 2);
  print_counters(out, judged, rows);
}

void print_mean_speedups(Printer& out, const Findings& findings, const Axes& axes) {
  Grid grid{{{"variant", Align::left},
             {"against", Align::left},
             {"points"},
             {"geometric mean", Align::left},
             {"worst", Align::left}}};
  const bool has_one_baseline = axes.baselines.size() == 1;
  for (const results::MeanSpeedup& mean : results::mean_speedups(findings)) {
    if (mean.points < 2 || grid.lines.size() == max_columns) break;
    const auto& [value, low, high] = mean.geometric_mean;
    const std::size_t all = findings.points.size();
    Grid::Line& line = grid.lines.emplace_back();
    line.cells = {{mean.variant},
                  {has_one_baseline ? "" : mean.baseline},
                  {mean.points < all ? fmt::format("{} of {}", mean.points, all) : ""},
                  {format_number(value) + 'x'},
                  {fmt::format("{}x at {}", format_number(mean.worst),
                               describe_point(axes, *mean.worst_point))}};
    if (mean.geometric_mean.bounded())
      line.cells[3].text += fmt::format(" ({} to {})", format_number(low), format_number(high));
    if (!mean.is_checked)
      line.below = {{"its output is unchecked, or weakly checked, at some points", Style::warning}};
  }
  if (grid.lines.empty()) return;
  out.gap();
  out.paragraph({fmt::format("Speed-ups{} across the sweep:",
                             has_one_baseline ? " over " + *axes.baselines.begin() : "")},
                2);
  out.grid(std::move(grid));
}

}  // namespace

void print_sweep(Printer& out, const Findings& findings, const Axes& axes) {
  const Layout layout(findings, axes);
  out.gap();
  for (const std::string& line : winners(findings, axes)) out.paragraph({line, Style::bold}, 2);
  layout.print(out, "", Align::left, time_and_verdict);
  print_legend(out, findings, axes);
  if (layout.collapses_families()) {
    layout.print(out, "The member shown for each family", Align::left, [](const JudgedRow& at) {
      return Cell{at.judged.time_ns && !at.row.params.empty() ? member_name(at.row) : ""};
    });
  }
  print_figures(out, findings, layout);

  std::vector<std::size_t> shown = key_points(findings);
  // Without verdicts, the last point shows its counters.
  if (shown.empty() && !layout.collapses_families()) shown = {findings.points.size() - 1};
  for (const std::size_t p : shown) {
    const std::string label = describe_point(axes, *findings.points[p].point);
    if (!layout.collapses_families()) {
      print_evidence(out, findings.points[p], label);
    } else if (p == shown.back()) {
      out.gap();
      out.paragraph({"At " + label + ":"}, 2);
      print_point(out, findings.points[p]);
    }
  }
  print_notes(out, findings, axes);
  print_mean_speedups(out, findings, axes);
}

}  // namespace gpuexp::report
