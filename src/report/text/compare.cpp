#include "report/text/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "report/numbers.h"
#include "report/phrases.h"
#include "report/sweep.h"
#include "report/text/point_table.h"
#include "results/outcome.h"
#include "support/text.h"
#include "values/words.h"

namespace gpuexp::report {
namespace {

using results::Point;
using results::Results;
using results::Row;

struct Side {
  const Point* point = nullptr;
  const Row* row = nullptr;

  bool is_timed() const { return row != nullptr && results::is_timed(*row); }
  bool is_skipped() const { return row != nullptr && row->status == Status::skipped; }
};

// One row in both runs, or in one of them.
struct Match {
  Side before;
  Side after;

  const Side& either() const { return after.row != nullptr ? after : before; }
};

// The parameters may come in any order.
std::string key_of(const Point& point) {
  std::vector<std::string> parts;
  parts.reserve(point.params.size());
  for (const auto& [name, value] : point.params) parts.push_back(name + '=' + to_string(value));
  std::ranges::sort(parts);
  return point.experiment + '\n' + join(parts, "\n") + '\n';
}

// In the new run's order, with what only the old one has after it.
std::vector<Match> match_rows(const Results& old_run, const Results& new_run) {
  std::vector<Match> matches;
  std::unordered_map<std::string, std::size_t> places;
  for (const auto& [run, side] : {std::pair{&new_run, &Match::after}, {&old_run, &Match::before}}) {
    for (const Point& point : run->points) {
      const std::string key = key_of(point);
      for (const Row& row : point.rows) {
        const std::size_t place = places.emplace(key + row.name, matches.size()).first->second;
        if (place == matches.size()) matches.emplace_back();
        matches[place].*side = {&point, &row};
      }
    }
  }
  return matches;
}

Cell time_cell(const Side& side) {
  if (side.row == nullptr) return {"-"};
  if (side.is_timed()) return {format_time(stats::median(side.row->samples_ns))};
  return {std::string(name_of(side.row->status)), style_of(side.row->status)};
}

std::vector<Cell> notes_on(const Row& before, const Row& after) {
  std::vector<Cell> lines;
  const auto add = [&](bool applies, const char* text) {
    if (applies) lines.push_back({text, Style::warning});
  };
  add(!before.checked || !after.checked, "unchecked: its output met no answer in one run or both");
  add(before.work.bytes != after.work.bytes || before.work.items != after.work.items,
      "its `bytes` or `items` differ between the runs; the verdict is on time");
  add(before.cache != after.cache, "one run starts with a cold L2, and the other with a warm one");
  return lines;
}

class Comparer {
 public:
  Comparer(const Results& old_run, const Results& new_run)
      : tick_ns_(std::max(old_run.header.timer.tick_ns, new_run.header.timer.tick_ns)),
        on_gpus_(old_run.header.device.kind != DeviceKind::cpu &&
                 new_run.header.device.kind != DeviceKind::cpu) {}

  bool on_gpus() const { return on_gpus_; }

  // Adds the old time, the new time and the verdict.
  void fill(const Match& match, Grid::Line& line) {
    const auto& [before, after] = match;
    line.cells.push_back(time_cell(before));
    line.cells.push_back(time_cell(after));
    if (before.row == nullptr || after.row == nullptr) {
      const char* where = after.row == nullptr ? "only in the old run" : "only in the new run";
      line.cells.push_back({where, Style::warning});
      fail(where, match);
    } else if (on_gpus_ && before.is_timed() && after.is_timed()) {
      const stats::Contrast contrast =
          stats::contrast_unpaired(before.row->samples_ns, after.row->samples_ns,
                                   {std::max(before.point->margin, after.point->margin), tick_ns_});
      line.cells.push_back({describe(contrast), style_of(contrast.verdict)});
      line.below = notes_on(*before.row, *after.row);
      if (contrast.verdict == stats::Verdict::slower) fail("slower", match);
      if (contrast.verdict == stats::Verdict::unclear) fail("unclear", match);
    } else if (!before.is_skipped() || !after.is_skipped()) {
      fail(on_gpus_ ? "not timed in both runs" : "no verdict from CPU times", match);
    }
  }

  std::vector<std::string> failures() const { return failed_.lines(); }

 private:
  void fail(const std::string& kind, const Match& match) {
    failed_.add("--strict: " + kind, *match.either().point, *match.either().row);
  }

  double tick_ns_;
  bool on_gpus_;
  results::Tally failed_;
};

void print_experiment(Terminal& out, const std::vector<Match>& matches, Comparer& comparer) {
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
    comparer.fill(match, line);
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
      header.time, results::shortfall(run)};
  std::erase(parts, "");
  return join(parts, ", ");
}

}  // namespace

Comparison compare(const Results& old_run, const Results& new_run, bool colour) {
  std::vector<std::vector<Match>> experiments;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Match& match : match_rows(old_run, new_run)) {
    const std::size_t place =
        places.emplace(match.either().point->experiment, experiments.size()).first->second;
    if (place == experiments.size()) experiments.emplace_back();
    experiments[place].push_back(match);
  }

  Terminal out(colour);
  Comparer comparer(old_run, new_run);
  out.labelled({"old:"}, {describe_run(old_run)}, 5);
  out.labelled({"new:"}, {describe_run(new_run)}, 5);
  for (const std::vector<Match>& matches : experiments) print_experiment(out, matches, comparer);
  out.gap();
  out.paragraph(
      {comparer.on_gpus()
           ? "The runs were not interleaved, so the intervals are unpaired and cannot allow "
             "for drift between them. To judge an edit, use `gpuexp run --against`."
           : "The runs were not interleaved. CPU times tell nothing of a GPU, so there are "
             "no verdicts.",
       Style::warning});

  Comparison comparison{std::move(out).text(), comparer.failures()};
  for (const auto& [run, name] : {std::pair{&old_run, "old"}, {&new_run, "new"}}) {
    if (const std::string lack = results::shortfall(*run); !lack.empty()) {
      comparison.strict_failures.push_back(fmt::format("--strict: the {} run has {}", name, lack));
    }
  }
  return comparison;
}

}  // namespace gpuexp::report
