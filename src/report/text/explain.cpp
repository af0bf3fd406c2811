#include "report/text/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core_types/to_string.h"
#include "report/evidence.h"
#include "report/notes.h"
#include "report/numbers.h"
#include "report/text/printer.h"
#include "results/judge.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Point;
using results::Row;

// One kernel of a variant.
struct Step {
  std::string title;
  const KernelInfo* kernel = nullptr;
};

std::vector<Step> steps_of(const Row& row) {
  std::vector<Step> steps;
  for (std::size_t at = 0; at < row.kernels.size(); ++at) {
    if (!row.kernels[at].code) continue;
    steps.push_back({row.kernels.size() == 1 ? row.name : fmt::format("{} #{}", row.name, at + 1),
                     &row.kernels[at]});
  }
  return steps;
}

std::size_t baseline_of(const Point& point, std::size_t at) {
  const auto row = std::ranges::find(point.rows, point.baseline_for(point.rows[at]), &Row::name);
  return row == point.rows.end() ? 0 : row - point.rows.begin();
}

// ---- Facts ----

// Orders the instruction kinds: the total, loops, then each memory space from narrow to wide.
std::vector<std::string> instruction_kinds(const std::vector<Step>& steps) {
  std::set<std::string> all;
  for (const Step& step : steps) {
    for (const auto& [kind, count] : step.kernel->code->instructions) all.insert(kind);
  }
  std::vector<std::string> kinds{"instructions", "loops"};
  for (const std::string& kind : kinds) all.erase(kind);
  kinds.insert(kinds.end(), all.begin(), all.end());
  std::ranges::stable_sort(kinds.begin() + 2, kinds.end(), {}, [](std::string_view kind) {
    const std::size_t last_space = kind.rfind(' ');
    return std::tuple(last_space == std::string::npos, kind.substr(0, last_space), kind.size());
  });
  return kinds;
}

// Returns a line for each fact that some step has, with a cell for each step. Differences are bold.
std::vector<Grid::Line> fact_lines(const std::vector<Step>& steps) {
  std::vector<Grid::Line> lines;
  const auto add = [&](const std::string& title, auto text_of) {
    std::vector<Cell> cells{{title}};
    for (const Step& step : steps) cells.push_back({text_of(*step.kernel)});
    const std::span values = std::span(cells).subspan(1);
    if (std::ranges::count(values, "-", &Cell::text) == std::ssize(values)) return;
    for (Cell& cell : values) cell.style = cell.text == values[0].text ? Style::plain : Style::bold;
    lines.push_back({std::move(cells)});
  };
  const auto bytes = [](std::int64_t n) {
    return n == 0 ? "-" : format_bytes(static_cast<double>(n));
  };
  const auto add_occupancy = [&](const std::string& title, auto text_of) {
    add(title, [&](const KernelInfo& k) { return k.occupancy ? text_of(*k.occupancy) : "-"; });
  };
  add("registers", [](const KernelInfo& k) { return std::to_string(k.code->registers); });
  add("static shared", [&](const KernelInfo& k) { return bytes(k.code->shared_bytes); });
  add("dynamic shared", [&](const KernelInfo& k) { return bytes(k.launch.shared_bytes); });
  add("local memory", [&](const KernelInfo& k) { return bytes(k.code->local_bytes); });
  add("spills", [&](const KernelInfo& k) { return bytes(k.code->spill_bytes); });
  add_occupancy("occupancy", [](const Occupancy& o) { return format_percent(o.fraction); });
  add_occupancy("limited by", [](const Occupancy& o) { return o.limiter; });
  add_occupancy("waves", [](const Occupancy& o) { return format_number(o.waves); });
  for (const std::string& kind : instruction_kinds(steps)) {
    add(kind, [&](const KernelInfo& k) {
      const auto count = k.code->instructions.find(kind);
      return count == k.code->instructions.end() ? "-" : std::to_string(count->second);
    });
  }
  return lines;
}

// The table has a column for each step if they fit side by side, and otherwise a line for each.
Grid facts_grid(const std::vector<Step>& steps, const std::string& read_from) {
  constexpr std::size_t max_side_by_side = 10;
  Grid grid{{{read_from, Align::left}}, fact_lines(steps)};
  if (steps.size() <= max_side_by_side) {
    for (const Step& step : steps) grid.columns.push_back({step.title});
    return grid;
  }
  Grid transposed{grid.columns};
  for (const Step& step : steps) transposed.lines.push_back({{{step.title}}});
  for (const Grid::Line& fact : grid.lines) {
    transposed.columns.push_back({fact.cells[0].text});
    for (std::size_t at = 0; at < steps.size(); ++at) {
      transposed.lines[at].cells.push_back(fact.cells[at + 1]);
    }
  }
  return transposed;
}

// Returns the baseline or an earlier row with the same machine code as row `at`, or null.
const Row* find_identical(const Point& point, std::size_t at) {
  const std::size_t baseline = baseline_of(point, at);
  if (baseline == at) return nullptr;
  if (same_code(point.rows[at], point.rows[baseline])) return &point.rows[baseline];
  for (std::size_t other = 0; other < at; ++other) {
    if (same_code(point.rows[at], point.rows[other])) return &point.rows[other];
  }
  return nullptr;
}

std::vector<Cell> remarks_on(const Point& point, std::size_t at) {
  const Row& row = point.rows[at];
  std::vector<Cell> remarks;
  if (row.status != Status::ok) {
    remarks.push_back({fmt::format("{}: {}", name_of(row.status), row.reason),
                       results::has_failed(row) ? Style::bad : Style::warning,
                       row.status == Status::compile_error});
  } else if (row.kernels.empty()) {
    remarks.push_back({"it runs host code, so its kernels are known only when it runs on a GPU"});
  }
  for (const Step& step : steps_of(row)) {
    if (!step.kernel->code->removed) continue;
    remarks.push_back({fmt::format("removed: nothing with an effect is left of {}; have it store "
                                   "its result in a buffer",
                                   step.kernel->name),
                       Style::warning});
  }
  if (const Row* identical = find_identical(point, at)) {
    remarks.push_back({"identical machine code to " + identical->name});
  }
  const std::size_t baseline = baseline_of(point, at);
  if (baseline != at && !steps_of(row).empty() && !steps_of(point.rows[baseline]).empty()) {
    for (std::string& line : evidence(row, point.rows[baseline]))
      remarks.push_back({std::move(line)});
  }
  return remarks;
}

std::string kernels_of(const Row& row) {
  const auto names = collect(row.kernels, [](const KernelInfo& kernel) {
    return kernel.repeats > 0 ? fmt::format("{} ({} times)", kernel.name, kernel.repeats + 1)
                              : kernel.name;
  });
  return join(names, ", then ");
}

void add_facts(Terminal& out, const Point& point) {
  std::vector<Step> steps;
  std::set<std::string> sources;
  for (const Row& row : point.rows) std::ranges::copy(steps_of(row), std::back_inserter(steps));
  for (const Step& step : steps) sources.insert(step.kernel->code->read_from);
  out.gap();
  if (!steps.empty()) out.grid(facts_grid(steps, join({sources.begin(), sources.end()}, ", ")));
  out.gap();
  for (std::size_t at = 0; at < point.rows.size(); ++at) {
    const Row& row = point.rows[at];
    std::string title = row.name;
    if (!row.kernels.empty() && kernels_of(row) != row.name) title += ": " + kernels_of(row);
    if (baseline_of(point, at) == at && point.rows.size() > 1) title += " (the baseline)";
    out.paragraph({title}, 2);
    for (const Cell& remark : remarks_on(point, at)) out.paragraph(remark, 4);
  }
}

// ---- Listings ----

// Returns the row's disassembly. If it has several kernels, a comment names each.
std::vector<std::string> listing_of(const Row& row, const ExplainOptions& options) {
  std::vector<std::string> lines;
  for (const Step& step : steps_of(row)) {
    if (row.kernels.size() > 1) lines.push_back("// " + step.kernel->name);
    std::ranges::move(options.listing(*step.kernel), std::back_inserter(lines));
  }
  return lines;
}

// Lines of code are never wrapped, so that they can be searched and pasted.
std::string code_of(const Point& point, std::size_t at, const ExplainOptions& options) {
  const Row& row = point.rows[at];
  if (steps_of(row).empty() || find_identical(point, at) != nullptr) return {};
  const auto title = [](const Row& of) {
    return fmt::format("{}: {} ({})", printable(of.name), printable(kernels_of(of)),
                       steps_of(of).front().kernel->code->read_from);
  };
  if (options.show == ExplainOptions::Show::listing) {
    return fmt::format("\n// {}\n{}\n", title(row), join(listing_of(row, options), "\n"));
  }
  const Row& baseline = point.rows[baseline_of(point, at)];
  if (&baseline == &row || steps_of(baseline).empty()) return {};
  const std::string diff = diff_listings(listing_of(baseline, options), listing_of(row, options));
  return fmt::format("\n--- {}\n+++ {}\n{}", title(baseline), title(row),
                     diff.empty() ? "No instruction differs, registers' numbers aside.\n" : diff);
}

// ---- Points ----

// A group of points that have the same code. Only the first is printed.
struct SameCode {
  const Point* first = nullptr;
  std::size_t count = 0;
};

std::vector<SameCode> groups_of(const results::Results& results) {
  std::vector<SameCode> groups;
  std::map<std::string, std::size_t> group_by_key;
  for (const Point& point : results.points) {
    std::string key = point.experiment;
    for (const Row& row : point.rows) {
      key += fmt::format("\n{} {}", row.name, name_of(row.status));
      for (const Step& step : steps_of(row)) key += ' ' + step.kernel->code->hash;
    }
    const auto [group, is_new] = group_by_key.try_emplace(key, groups.size());
    if (is_new) groups.push_back({&point});
    ++groups[group->second].count;
  }
  return groups;
}

std::string introduction(const results::Results& results, Screen screen) {
  const DeviceInfo& device = results.header.device;
  bool from_ptx = false;
  for (const Point& point : results.points) {
    for (const Row& row : point.rows) {
      for (const Step& step : steps_of(row)) from_ptx |= step.kernel->code->read_from == "PTX";
    }
  }
  Terminal out(screen);
  out.paragraph(
      {fmt::format("Compiled by {} for {} ({}).", results.header.compiler, device.arch,
                   device.driver.empty() ? "no such GPU here, so no occupancy; --arch names another"
                                         : device.name)});
  out.paragraph({"Instructions are counted as they stand in the code, not as often as they run.",
                 Style::dim});
  if (from_ptx) {
    out.paragraph(
        {"PTX is not yet the machine's code. For SASS, put the CUDA Toolkit's nvdisasm "
         "on PATH.",
         Style::warning});
  }
  return std::move(out).text();
}

}  // namespace

std::string explain(const results::Results& results, const ExplainOptions& options) {
  std::string text = introduction(results, options.screen);
  for (const auto& [point, count] : groups_of(results)) {
    Terminal out(options.screen);
    std::string title = point->experiment;
    if (!point->params.empty()) title += ": " + to_string(point->params);
    out.paragraph({title, Style::bold});
    if (count > 1) {
      out.paragraph(
          {"The code is the same at " + counted(count - 1, "more point") + '.', Style::dim});
    }
    add_facts(out, *point);
    text += '\n' + std::move(out).text();
    if (options.show == ExplainOptions::Show::facts) continue;
    for (std::size_t at = 0; at < point->rows.size(); ++at) text += code_of(*point, at, options);
  }
  return text;
}

}  // namespace gpuexp::report
