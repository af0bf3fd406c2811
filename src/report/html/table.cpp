#include "report/html/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/columns.h"
#include "report/html/svg.h"
#include "report/notes.h"
#include "report/waste.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

constexpr std::size_t max_expanded_rows = 16;
constexpr std::size_t max_table_lines = 2000;  // more would slow a browser; the CSV has them all

// Returns a table cell with the line's cost per warp-level request.
std::string cost_cell(const results::SourceLine& line, const std::string& kind) {
  const auto found = line.costs.find(kind);
  if (found == line.costs.end() || !(found->second.requests > 0)) return "<td></td>";
  const auto [requests, used, needed, scattered] = found->second;
  return fmt::format("<td class='number'>{}</td>",
                     kind == results::costs::lanes
                         ? fmt::format("{:.3g}", needed / requests)
                         : fmt::format("{:.3g} / {:.3g}", used / requests, needed / requests));
}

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
    return column.group == param && !contains(axes.names, column.key);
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

std::string html_source(const results::Inspection& inspection, const LineRemarks& gains) {
  namespace costs = results::costs;
  std::vector<std::string> kinds;
  for (const char* kind : {costs::lanes, costs::global_loads, costs::global_stores,
                           costs::global_atomics, costs::shared_loads, costs::shared_stores,
                           costs::shared_atomics, costs::atomics, costs::constant_loads}) {
    const auto has = [&](const results::SourceLine& line) { return line.costs.contains(kind); };
    if (std::ranges::any_of(inspection.lines, has)) kinds.emplace_back(kind);
  }
  std::string markup =
      "<p class='soft'>For each request of a warp: the active lanes, and the sectors or wavefronts "
      "that "
      "it used / needed.</p><table class='source'><tr><th>line</th>";
  for (const std::string& kind : kinds) markup += fmt::format("<th class='number'>{}</th>", kind);
  markup += "<th></th></tr>\n";
  const std::vector<Waste> wastes = wastes_in(inspection);
  const results::SourceLine* last = nullptr;
  for (const results::SourceLine& line : inspection.lines) {
    const bool follows =
        last != nullptr && last->file == line.file && last->number == line.number - 1LL;
    last = &line;
    std::string remarks;
    for (const Waste& waste : wastes) {
      if (waste.line == &line) remarks += fmt::format("<small>{}</small>", waste.what);
    }
    const bool is_wasteful = !remarks.empty();
    for (auto [gain, end] = gains.equal_range({line.file, line.number}); gain != end; ++gain)
      remarks += fmt::format("<small><b>{}</b></small>", escape(gain->second));
    markup += fmt::format("<tr class='{} {}'><td class='number soft'>{}{}</td>",
                          follows ? "" : "apart", is_wasteful ? "slower" : "",
                          follows ? "" : escape(line.file) + ':', line.number);
    for (const std::string& kind : kinds) markup += cost_cell(line, kind);
    markup += fmt::format("<td><code>{}</code>{}</td></tr>\n", escape(line.text), remarks);
  }
  return markup + "</table>";
}

}  // namespace gpuexp::report
