#include "report/formats.h"

#include <algorithm>

#include "core_types/to_string.h"
#include "report/axes.h"
#include "report/columns.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "results/outcome.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Match;
using results::Point;
using results::Results;
using results::Row;

Cell time_cell(const Row* row) {
  if (row == nullptr) return {"-"};
  if (results::is_timed(*row)) return {format_time(stats::median(row->samples_ns))};
  return {std::string(name_of(row->status)), style_of(row->status)};
}

std::vector<Cell> notes_on(const Row& before, const Row& after) {
  std::vector<Cell> lines;
  const auto add = [&](bool applies, const char* text) {
    if (applies) lines.push_back({text, Style::warning});
  };
  add(!before.checked || !after.checked,
      "unchecked: its output had no reference in one run or both");
  add(before.work.bytes != after.work.bytes || before.work.items != after.work.items,
      "its `bytes` or `items` differ between the runs; the verdict is on time");
  if (before.name != after.name)
    lines.push_back({"the best of its family; in the old run, that is " + before.name, Style::dim});
  add(before.cache != after.cache, "the runs have different `cache` modes");
  add(before.sustained_clock_mhz.has_value() != after.sustained_clock_mhz.has_value(),
      "it was timed at the power limit in only one run");
  add(!before.weak.empty() || !after.weak.empty(), "weak check: in one run or both");
  return lines;
}

void add_times_and_verdict(const Match& match, Grid::Line& line) {
  const auto& [before, after, contrast] = match;
  line.cells.push_back(time_cell(before.row));
  line.cells.push_back(time_cell(after.row));
  if (contrast) {
    line.cells.push_back({describe(*contrast), style_of(contrast->verdict)});
    line.below = notes_on(*before.row, *after.row);
  } else if (before.row == nullptr || after.row == nullptr) {
    line.cells.push_back(
        {after.row == nullptr ? "only in the old run" : "only in the new run", Style::warning});
  } else if (is_time_sliced(*before.row) || is_time_sliced(*after.row)) {
    line.cells.push_back({"no verdict: time-sliced with another process", Style::warning});
  }
}

void print_experiment(Printer& out, const std::vector<Match>& matches) {
  // Only the parameters that differ between rows need a column.
  const Point& first = *matches[0].either().point;
  std::vector<std::string> varying;
  const auto note_changes = [&](const Params& params, const Params& others) {
    for (const auto& param : params) {
      if (std::ranges::count(others, param) == 0 && std::ranges::count(varying, param.first) == 0) {
        varying.push_back(param.first);
      }
    }
  };
  for (const Match& match : matches) {
    note_changes(first.params, match.either().point->params);
    note_changes(match.either().point->params, first.params);
  }
  Params constants = first.params;
  std::erase_if(constants,
                [&](const auto& param) { return std::ranges::count(varying, param.first); });

  Grid grid{.key_columns = varying.size() + 1};
  for (const std::string& name : varying) grid.columns.push_back({name});
  grid.columns.insert(
      grid.columns.end(),
      {{"variant", Align::left}, {"old"}, {"new"}, {"new against old", Align::left}});
  for (const Match& match : matches) {
    Grid::Line& line = grid.lines.emplace_back();
    for (const std::string& name : varying) {
      line.cells.push_back({text_of(*match.either().point, name)});
    }
    line.cells.push_back({match.either().row->name});
    add_times_and_verdict(match, line);
  }
  out.gap();
  out.paragraph(
      {first.experiment + (constants.empty() ? "" : ": " + to_string(constants)), Style::bold});
  out.grid(std::move(grid));
}

std::string describe_run(const Results& run) {
  const results::Header& header = run.header;
  std::vector<std::string> parts{
      device_title(header.device),
      header.device.driver.empty() ? "" : "driver " + header.device.driver, header.compiler,
      header.time, results::describe_missing_points(run)};
  std::erase(parts, "");
  return join(parts, ", ");
}

}  // namespace

void print_comparison(Printer& out, const results::Comparison& comparison) {
  out.labelled({"old:"}, {describe_run(comparison.old_run)}, 5);
  out.labelled({"new:"}, {describe_run(comparison.new_run)}, 5);
  for (const std::vector<Match>& matches : comparison.experiments) print_experiment(out, matches);
  out.gap();
  out.paragraph(
      {comparison.reports_gpu_time
           ? "The runs were not interleaved, so the intervals are unpaired, and the margins allow "
             "only for the drift that unchanged kernels show. To judge an edit, use `gpuexp run "
             "--against`."
           : "The runs were not interleaved. CPU times tell nothing of a GPU, so there are "
             "no verdicts.",
       Style::warning});
}

}  // namespace gpuexp::report
