#include "report/html/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/html/svg.h"
#include "report/notes.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "support/text.h"
#include "values/words.h"

namespace gpuexp::report {
namespace {

constexpr std::size_t most_unfolded = 16;
constexpr std::size_t most_lines = 2000;  // past this a browser is slow, and the CSV serves better

// A cell's column is known by its title and its group, which keeps users' names apart from ours.
enum class Group { place, variant, time, rate, verdict, shown, code, counter };
using Heading = std::pair<Group, std::string>;

struct Cell {
  Heading heading;
  std::string text;
  std::string_view style = "number";
};

struct Line {
  std::vector<Cell> cells;
  std::vector<std::string> notes;
};

void add_measured(std::vector<Cell>& cells, const results::RowJudgement& row, bool cpu) {
  const stats::Estimate& time = row.time_ns->median;
  cells.push_back({{Group::time, cpu ? "CPU time" : "time"}, format_time(time.value)});
  if (time.bounded() && time.value > 0) {
    cells.push_back({{Group::time, "±99%"}, format_percent(time.reach() / time.value)});
  }
  cells.push_back({{Group::time, "runs"}, std::to_string(row.time_ns->count)});
  const auto add_rate = [&](const char* unit, const std::optional<double>& rate) {
    if (rate) cells.push_back({{Group::rate, unit}, format_number(*rate / 1e9)});
  };
  add_rate("GFLOP/s", row.rates.flops_per_s);
  add_rate("G items/s", row.rates.items_per_s);
  add_rate("GB/s", row.rates.bytes_per_s);
  if (const auto& share = row.rates.share_of_peak) {
    cells.push_back({{Group::rate, "of peak"}, format_percent(*share)});
  }
  if (const std::string_view word = verdict_word(row); !word.empty()) {
    cells.push_back({{Group::verdict, "verdict"},
                     row.contrast ? describe(*row.contrast) : std::string(word),
                     word});
  }
}

std::vector<Cell> cells_of(const results::JudgedPoint& at, std::size_t index, const Sweep& sweep,
                           bool cpu) {
  const results::Row& row = at.point->rows[index];
  const results::RowJudgement& judged = at.judgement.rows[index];
  std::vector<Cell> cells;
  for (const std::string& name : sweep.axes) {
    const Value* value = value_of(at.point->params, name);
    if (value != nullptr) cells.push_back({{Group::place, name}, to_short_string(*value), ""});
  }
  cells.push_back({{Group::variant, "variant"}, row.name, judged.best ? "best" : ""});
  if (row.status != Status::ok) {
    cells.push_back({{Group::variant, "status"},
                     std::string(name_of(row.status)),
                     results::has_failed(row) ? "failed" : "soft"});
  }
  if (judged.time_ns) add_measured(cells, judged, cpu);
  for (const auto& [name, value] : row.shows)
    cells.push_back({{Group::shown, name}, format_count(value)});
  if (row.kernels.size() == 1 && row.kernels[0].code) {
    const results::Kernel& kernel = row.kernels[0];
    cells.push_back({{Group::code, "registers"}, std::to_string(kernel.code->registers)});
    if (kernel.occupancy) {
      cells.push_back({{Group::code, "occupancy"}, format_percent(kernel.occupancy->fraction)});
    }
  }
  for (const auto& [name, value] : row.counters) {
    cells.push_back({{Group::counter, counter_title(name)}, format_count(value)});
  }
  return cells;
}

// The first cell of each heading.
std::vector<Cell> columns_of(const std::vector<Line>& lines) {
  std::vector<Cell> columns;
  for (const Line& line : lines) {
    for (const Cell& cell : line.cells) {
      if (std::ranges::count(columns, cell.heading, &Cell::heading) == 0) columns.push_back(cell);
    }
  }
  std::ranges::stable_sort(columns, {}, [](const Cell& cell) { return cell.heading.first; });
  return columns;
}

std::string table_of(const std::vector<Line>& lines) {
  const std::vector<Cell> columns = columns_of(lines);
  std::string text = "<table><tr>";
  for (const Cell& column : columns) {
    text += fmt::format("<th class='{}'>{}</th>", column.style == "number" ? "number" : "",
                        escape(column.heading.second));
  }
  for (const Line& line : lines) {
    text += "</tr>\n<tr>";
    for (const Cell& column : columns) {
      const auto cell = std::ranges::find(line.cells, column.heading, &Cell::heading);
      text += cell == line.cells.end()
                  ? "<td></td>"
                  : fmt::format("<td class='{}'>{}</td>", cell->style, escape(cell->text));
    }
    if (line.notes.empty()) continue;
    text += fmt::format("</tr><tr class='notes'><td colspan='{}'>{}</td>", columns.size(),
                        escape(join(line.notes, "\n")));
  }
  return text + "</tr></table>";
}

}  // namespace

std::string html_table(const results::Findings& findings, const Sweep& sweep,
                       const DeviceInfo& device) {
  std::vector<Line> lines;
  std::size_t rows = 0;
  for (const results::JudgedPoint& at : findings.points) {
    rows += at.point->rows.size();
    if (lines.size() == most_lines) continue;
    auto remarks = notes(*at.point, at.judgement);
    for (std::size_t index = 0; index < remarks.size() && lines.size() < most_lines; ++index) {
      lines.push_back(
          {cells_of(at, index, sweep, device.kind == DeviceKind::cpu), std::move(remarks[index])});
    }
  }
  if (lines.empty()) return {};
  std::string title =
      rows == lines.size()
          ? counted(rows, "row")
          : fmt::format("The first {} of {} rows (--csv has them all)", lines.size(), rows);
  const auto noted =
      std::ranges::count_if(lines, [](const Line& line) { return !line.notes.empty(); });
  if (noted > 0) title += fmt::format(", {} with notes", noted);
  return fmt::format("<details class='card'{}><summary>{}</summary>{}</details>\n",
                     rows <= most_unfolded ? " open" : "", title, table_of(lines));
}

}  // namespace gpuexp::report
