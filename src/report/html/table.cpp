#include "report/html/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/columns.h"
#include "report/html/svg.h"
#include "report/notes.h"
#include "report/numbers.h"

namespace gpuexp::report {
namespace {

constexpr std::size_t max_expanded_rows = 16;
constexpr std::size_t max_table_lines = 2000;  // more would slow a browser; the CSV has them all

}  // namespace

std::string markup_of(Grid grid) {
  constexpr std::array styles{"", "best", "soft", "faster", "slower", "unclear"};  // by Style
  grid.drop_empty_columns();
  const auto alignment = [&](std::size_t c) {
    return grid.columns[c].align == Align::right ? "number" : "";
  };
  std::string text = "<table><tr>";
  for (std::size_t c = 0; c < grid.columns.size(); ++c) {
    text += fmt::format("<th class='{}'>{}</th>", alignment(c), escape(grid.columns[c].title));
  }
  for (const auto& [cells, below] : grid.lines) {
    text += "</tr>\n<tr>";
    for (std::size_t c = 0; c < cells.size(); ++c) {
      text += fmt::format("<td class='{} {}'>{}</td>", alignment(c),
                          styles.at(static_cast<int>(cells[c].style)), escape(cells[c].text));
    }
    if (below.empty()) continue;
    text += fmt::format("</tr><tr class='notes'><td colspan='{}'>", cells.size());
    for (const Cell& note : below)
      text += note.verbatim ? "<pre>" + escape(note.text) + "</pre>" : escape(note.text) + '\n';
    text += "</td>";
  }
  return text + "</tr></table>";
}

std::string html_table(const results::Findings& findings, const Axes& axes,
                       const DeviceInfo& device) {
  using enum Column::Group;
  std::vector<JudgedRow> rows;
  std::vector<Notes> row_notes;
  std::size_t all = 0;
  for (const results::JudgedPoint& at : findings.points) {
    all += at.point->rows.size();
    if (rows.size() == max_table_lines) continue;
    std::ranges::move(notes(*at.point, at.judgement), std::back_inserter(row_notes));
    for (std::size_t i = 0; i < at.point->rows.size() && rows.size() < max_table_lines; ++i)
      rows.push_back(row_at(at, i));
  }
  if (rows.empty()) return {};
  std::vector<Column> columns =
      columns_of(findings.points, {param, variant, time, runs, rate, verdict, show, code, counter});
  std::erase_if(columns, [&](const Column& column) {
    return column.group == param && std::ranges::count(axes.names, column.key) == 0;
  });
  if (!device.traits.reports_gpu_time)
    std::ranges::find(columns, time, &Column::group)->title = "CPU time";
  Grid grid = grid_of(columns, rows);
  std::size_t noted = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const Note& note : row_notes[i]) grid.lines[i].below.push_back(note.cell());
    noted += row_notes[i].empty() ? 0 : 1;
  }
  std::string title =
      all == rows.size()
          ? counted(all, "row")
          : fmt::format("The first {} of {} rows (--csv has them all)", rows.size(), all);
  if (noted > 0) title += fmt::format(", {} with notes", noted);
  return fmt::format("<details class='card'{}><summary>{}</summary>{}</details>\n",
                     all <= max_expanded_rows ? " open" : "", title, markup_of(std::move(grid)));
}

}  // namespace gpuexp::report
