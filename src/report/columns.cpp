#include "report/columns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core_types/to_string.h"
#include "report/axes.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "results/screening.h"

namespace gpuexp::report {
namespace {

using Group = Column::Group;
using RowRef = const JudgedRow&;
using Figure = std::optional<double>;
using Datum = std::optional<Value>;
using Format = std::string (*)(double);

// Makes a numeric column of `of` / `unit`. The CSV rounds it to nine digits, to hide float noise.
Column figure(Group group, const char* key, const std::function<Figure(RowRef)>& of,
              double unit = 1, const char* title = nullptr, Format format = format_number) {
  Column column{group, key, [=](RowRef r) -> Datum {
                  const double value = of(r).value_or(NAN) / unit;
                  const double scale = std::pow(10, 8 - std::floor(std::log10(std::abs(value))));
                  return scale > 1 && scale < 1e22 ? std::round(value * scale) / scale
                                                   : std::round(value);
                }};
  if (title == nullptr) return column;
  column.title = title;
  column.cell = [=](RowRef r) { return Cell{of(r) ? format(*of(r) / unit) : ""}; };
  return column;
}

// `of` is called only for a row that has `part`.
template <class Part, class Get>
std::function<Figure(RowRef)> from_part(std::optional<Part> results::RowJudgement::* part, Get of) {
  return [=](RowRef r) {
    return r.judged.*part ? Figure(std::invoke(of, *(r.judged.*part))) : Figure();
  };
}

Column time(const char* key, const auto& of) {
  return figure(Group::time, key, from_part(&results::RowJudgement::time_ns, of), 1e3);
}

Column contrast(const char* key, const auto& of) {
  return figure(Group::verdict, key, from_part(&results::RowJudgement::contrast, of));
}

// Makes a column from the launch of the row's first kernel.
Column launch(const char* key, Value (*of)(const Launch&)) {
  return {Group::code, key,
          [=](RowRef r) { return r.row.kernels.empty() ? Datum() : of(r.row.kernels[0].launch); }};
}

Figure max_registers(RowRef r) {
  Figure max;
  for (const KernelInfo& kernel : r.row.kernels) {
    if (kernel.code) max = std::max<Figure>(max, kernel.code->registers);
  }
  return max;
}

Cell occupancy_cell(RowRef r) {
  const bool known = r.row.kernels.size() == 1 && r.row.kernels[0].occupancy;
  return {known ? format_percent(r.row.kernels[0].occupancy->fraction) : ""};
}

Cell flops_peak_cell(RowRef r) {
  const results::Rates& rates = r.judged.rates;
  if (!rates.share_of_flops_peak) return {};
  return {format_percent(*rates.share_of_flops_peak) + " (" + rates.unit + ")"};
}

Cell time_cell(RowRef r) {
  if (r.judged.time_ns) return {format_time(r.judged.time_ns->median.value)};
  return {std::string(name_of(r.row.status)), style_of(r.row.status)};
}

Cell interval_cell(RowRef r) {
  const stats::Estimate time_ns = r.judged.time_ns.value_or(stats::Summary()).median;
  const bool known = time_ns.bounded() && time_ns.value > 0;
  return {known ? format_percent(time_ns.max_deviation() / time_ns.value) : ""};
}

Cell verdict_cell(RowRef r) {
  if (!r.judged.contrast) return {std::string(verdict_word(r.judged))};
  return {describe(*r.judged.contrast), style_of(r.judged.contrast->verdict)};
}

Cell error_cell(RowRef r) {
  return {r.judged.shows_error && r.row.accuracy ? format_error(r.row.accuracy->relative_error)
                                                 : ""};
}

Cell energy_cell(RowRef r) {
  if (!r.judged.joules) return {};
  const stats::Estimate& joules = *r.judged.joules;
  const std::string interval =
      joules.bounded() ? " ±" + format_percent(joules.max_deviation() / joules.value) : "";
  return {(r.judged.least_energy ? "(least) " : "") + format_energy(joules.value) + interval,
          r.judged.least_energy ? Style::bold : Style::plain};
}

bool is_shown_as_best(RowRef r) { return r.judged.best && r.point.rows.size() > 1; }

// Scripts rely on these keys and their order, so a new column goes at the end of `columns_of`.
std::vector<Column> fixed_columns() {
  using stats::Summary;
  return {
      {Group::variant, "status", [](RowRef r) { return std::string(name_of(r.row.status)); }},
      {Group::variant, "device", [](RowRef r) { return std::string(r.device); }},
      {Group::time, "", {}, "time", time_cell},
      {Group::time, "", {}, "±99%", interval_cell},
      time("median_us", [](auto& t) { return t.median.value; }),
      time("median_low_us", [](auto& t) { return t.median.low; }),
      time("median_high_us", [](auto& t) { return t.median.high; }),
      time("mean_us", &Summary::mean),
      time("stddev_us", &Summary::stddev),
      time("min_us", &Summary::min),
      time("max_us", &Summary::max),
      figure(Group::runs, "samples", from_part(&results::RowJudgement::time_ns, &Summary::count), 1,
             "runs", format_count),
      {Group::verdict, "verdict", [](RowRef r) { return std::string(verdict_word(r.judged)); },
       "verdict", verdict_cell},
      contrast("speedup", [](auto& c) { return c.speedup.value; }),
      contrast("speedup_low", [](auto& c) { return c.speedup.low; }),
      contrast("speedup_high", [](auto& c) { return c.speedup.high; }),
      contrast("margin_pct", [](auto& c) { return 100 * c.margin; }),
      {Group::verdict, "best",
       [](RowRef r) { return r.judged.ranked ? Datum(std::int64_t{r.judged.best}) : Datum(); }, "",
       [](RowRef r) { return Cell{is_shown_as_best(r) ? "best" : "", Style::bold}; }},
      figure(
          Group::rate, "gb_per_s", [](RowRef r) { return r.judged.rates.bytes_per_s; }, 1e9,
          "GB/s"),
      figure(
          Group::rate, "gflop_per_s", [](RowRef r) { return r.judged.rates.flops_per_s; }, 1e9,
          "GFLOP/s"),
      figure(
          Group::rate, "items_per_s", [](RowRef r) { return r.judged.rates.items_per_s; }, 1,
          "items/s", format_count),
      figure(
          Group::rate, "pct_of_peak", [](RowRef r) { return r.judged.rates.share_of_peak; }, 0.01,
          "of peak", [](double percent) { return format_percent(percent / 100); }),
      launch("launch_grid", [](const Launch& l) -> Value { return to_string(l.grid); }),
      launch("launch_block", [](const Launch& l) -> Value { return to_string(l.block); }),
      launch("launch_shared_bytes", [](const Launch& l) -> Value { return l.shared_bytes; }),
      figure(Group::code, "registers", max_registers, 1, "registers", format_count),
      {Group::code, "", {}, "occupancy", occupancy_cell},
      {Group::variant, "note", [](RowRef r) { return r.note; }}};
}

Column param(const std::string& name) {
  const auto value = [name](RowRef r) {
    const Value* own = value_of(r.row.params, name);
    const Value* found = own != nullptr ? own : value_of(r.point.params, name);
    return found != nullptr ? Datum(*found) : Datum();
  };
  return {Group::param, name, value, name,
          [name](RowRef r) { return Cell{text_of(r.point, name)}; }};
}

Column named_figure(Group group, const std::string& name) {
  const bool is_show = group == Group::show;
  const auto value = [=](RowRef r) {
    const results::Figures& figures = is_show ? r.row.shows : r.row.counters;
    const auto found = std::ranges::find(figures, name, &results::Figures::value_type::first);
    return found == figures.end() ? Datum() : Datum(found->second);
  };
  return {group, name, value, is_show ? name : counter_title(name), [=](RowRef r) {
            return Cell{value(r) ? format_count(std::get<double>(*value(r))) : ""};
          }};
}

}  // namespace

JudgedRow row_at(const results::JudgedPoint& at, std::size_t row) {
  return {*at.point, at.point->rows[row], at.judgement.rows[row]};
}

std::vector<Column> columns_of(const std::vector<const results::Point*>& points) {
  std::vector<Column> columns{
      {Group::variant, "experiment", [](RowRef r) { return r.point.experiment; }},
      {Group::variant, "variant", [](RowRef r) { return r.row.name; }, "variant",
       [](RowRef r) {
         return Cell{r.row.name, is_shown_as_best(r) ? Style::bold : Style::plain};
       }}};
  std::set<std::pair<Group, std::string_view>> seen;
  const auto add = [&](Group group, const auto& named) {
    for (const auto& [name, value] : named) {
      if (!seen.emplace(group, name).second) continue;
      columns.push_back(group == Group::param ? param(name) : named_figure(group, name));
    }
  };
  const auto add_from_rows = [&](Group group, auto member) {
    for (const results::Point* point : points) {
      if (group == Group::param) add(group, point->params);
      for (const results::Row& row : point->rows) add(group, row.*member);
      for (const results::Row& row : results::screened_rows(*point)) add(group, row.*member);
    }
  };
  add_from_rows(Group::param, &results::Row::params);
  std::ranges::move(fixed_columns(), std::back_inserter(columns));
  add_from_rows(Group::show, &results::Row::shows);
  add_from_rows(Group::counter, &results::Row::counters);
  columns.push_back({Group::variant, "max_error",
                     [](RowRef r) { return r.row.max_error ? Datum(*r.row.max_error) : Datum(); }});
  columns.push_back(figure(
      Group::rate, "pct_of_flops_peak", [](RowRef r) { return r.judged.rates.share_of_flops_peak; },
      0.01));
  columns.push_back({Group::rate, "flops_unit", [](RowRef r) { return r.judged.rates.unit; },
                     "of peak FLOP/s", flops_peak_cell});
  columns.push_back({Group::variant, "check",
                     [](RowRef r) { return std::string(results::check_of(r.point, r.row)); }});
  columns.push_back(
      {Group::rate, "relative_error",
       [](RowRef r) { return r.row.accuracy ? Datum(r.row.accuracy->relative_error) : Datum(); },
       "error", error_cell});
  const auto joules = [](const char* key, double stats::Estimate::* part) {
    return figure(Group::rate, key, from_part(&results::RowJudgement::joules, part));
  };
  columns.push_back(joules("joules", &stats::Estimate::value));
  columns.push_back({Group::rate, "", {}, "energy", energy_cell});
  columns.push_back(
      figure(Group::rate, "watts", [](RowRef r) { return r.judged.watts; }, 1, "watts"));
  columns.push_back(joules("joules_low", &stats::Estimate::low));
  columns.push_back(joules("joules_high", &stats::Estimate::high));
  columns.push_back({Group::variant, "what_if", [](RowRef r) { return r.what_if; }});
  return columns;
}

std::vector<Column> columns_of(std::span<const results::JudgedPoint> points,
                               std::initializer_list<Group> groups) {
  std::vector<const results::Point*> plain(points.size());
  std::ranges::transform(points, plain.begin(), &results::JudgedPoint::point);
  std::vector<Column> columns = columns_of(plain);
  std::erase_if(columns, [&](const Column& column) {
    return !column.cell || std::ranges::count(groups, column.group) == 0;
  });
  std::ranges::stable_sort(columns, {}, &Column::group);
  return columns;
}

Grid grid_of(const std::vector<Column>& columns, const std::vector<JudgedRow>& rows) {
  Grid grid;
  for (const Column& column : columns) {
    const bool is_text = column.group <= Group::variant || column.group == Group::verdict;
    grid.columns.push_back({column.title, is_text ? Align::left : Align::right,
                            !is_text && column.group != Group::time});
  }
  for (const JudgedRow& row : rows) {
    std::vector<Cell>& cells = grid.lines.emplace_back().cells;
    for (const Column& column : columns) cells.push_back(column.cell(row));
  }
  return grid;
}

Style style_of(stats::Verdict verdict) {
  return std::array{Style::good, Style::bad, Style::plain, Style::warning}.at(
      static_cast<int>(verdict));
}

Style style_of(Status status) { return status == Status::skipped ? Style::warning : Style::bad; }

}  // namespace gpuexp::report
