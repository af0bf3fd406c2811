#include "report/html/plots.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core_types/to_string.h"
#include "report/html/measures.h"
#include "report/html/svg.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "support/hash.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::JudgedPoint;

constexpr std::size_t max_bars = 20;
constexpr std::size_t max_panels = 12;
constexpr std::size_t max_dots = 256;  // per variant, in the plot of samples

// A name that had to be sanitised gets a hash, so that it stays unique and stable between runs.
std::string file_stem(const std::string& experiment) {
  std::string stem = experiment.substr(0, 80);
  for (char& c : stem) {
    const bool inner_dash = c == '-' && &c != stem.data();
    if (!is_alphanumeric(c) && !inner_dash) c = '_';
  }
  return stem == experiment ? stem : stem + '.' + hash_of(experiment).substr(0, 8);
}

class Plotter {
 public:
  Plotter(const results::Findings& findings, const Axes& axes, const DeviceInfo& device)
      : findings_(findings),
        axes_(axes),
        device_(device),
        curves_(leading_variants(findings, axes, Svg::style_count)) {}

  // Plots the measure against the swept parameter, with a panel for each setting of the others.
  std::string curves(const Measure& measure) const {
    CurveChart chart{.frame = framed(measure.frame), .x_title = axes_.along};
    const std::map<Value, double> positions = lay_out_x(chart);
    chart.legend.resize(curves_.size());
    for (const Series& series : axes_.series) {
      if (chart.panels.size() == max_panels) {
        chart.frame.subtitle += fmt::format(" The first {} of {} panels; the table has the rest.",
                                            max_panels, axes_.series.size());
        break;
      }
      auto& panel = chart.panels.emplace_back(CurveChart::Panel{to_string(series.fixed)});
      panel.curves.resize(curves_.size());
      for (const std::size_t index : series.points) {
        const auto& [point, judgement] = findings_.points[index];
        const Value* x = value_of(point->params, axes_.along);
        for (std::size_t at = 0; x != nullptr && at < point->rows.size(); ++at) {
          const std::string& name = point->rows[at].name;
          const std::size_t style_id = style_id_of(name);
          const auto y = measure.of(judgement.rows[at]);
          if (!y || style_id == curves_.size()) continue;
          chart.legend[style_id] = name;
          panel.curves[style_id].push_back(
              {positions.at(*x), *y,
               fmt::format("{} at {}: {}", name, describe_point(axes_, *point),
                           measure.in_words(judgement.rows[at]))});
        }
      }
    }
    if (axes_.variants.size() > Svg::style_count) chart.frame.subtitle += selection(curves_.size());
    return draw(chart);
  }

  std::string rows(const Measure& measure, const JudgedPoint& at) const {
    RowChart chart{.frame = framed(measure.frame, at)};
    std::vector<double> values;
    if (chart.frame.guide) values.push_back(chart.frame.guide->value);
    for (const std::size_t index : shown_rows(at, chart.frame)) {
      const results::RowJudgement& row = at.judgement.rows[index];
      const auto value = measure.of(row);
      if (!value) continue;
      chart.rows.push_back(labelled(at, index));
      chart.rows.back().value = *value;
      chart.rows.back().remark = measure.in_words(row);
      values.insert(values.end(), {value->low, value->value, value->high});
    }
    chart.axis = measure_axis(std::move(values), chart.frame.unit);
    return draw(chart);
  }

  // Plots every variant's time against its rank, to show how much tuning gains.
  std::string ranking(const Measure& time, const JudgedPoint& at) const {
    CurveChart chart{.frame = framed(time.frame, at), .x_title = "rank", .legend = {""}};
    chart.frame.title += " of every variant";
    auto& marks = chart.panels.emplace_back().curves.emplace_back();
    for (const std::size_t index : ranked(at)) {
      const results::RowJudgement& row = at.judgement.rows[index];
      marks.push_back({marks.size() + 1.0, *time.of(row),
                       at.point->rows[index].name + ": " + time.in_words(row)});
    }
    chart.x = measure_axis({marks.back().x}, Unit::plain);
    return draw(chart);
  }

  // Plots time against error. Of many variants, it shows the unbeaten ones and the fastest.
  std::string accuracy(const Measure& time, const JudgedPoint& at) const {
    CurveChart chart{.frame = framed(time.frame, at), .x_title = "relative error"};
    chart.frame.title += " against error";
    chart.frame.subtitle += " No rival beats a variant marked * in both.";
    std::vector<std::size_t> shown = ranked(at);
    std::erase_if(shown, [&](std::size_t index) {
      const auto& found = at.point->rows[index].accuracy;
      return !found || !std::isfinite(found->relative_error);
    });
    std::ranges::stable_partition(shown,
                                  [&](std::size_t i) { return at.judgement.rows[i].is_unbeaten; });
    shown.resize(std::min(shown.size(), Svg::style_count));
    auto& curves = chart.panels.emplace_back().curves;
    std::map<double, std::string> labels;
    for (const std::size_t index : shown) {
      const results::RowJudgement& row = at.judgement.rows[index];
      const std::string& name = at.point->rows[index].name;
      const double error = at.point->rows[index].accuracy->relative_error;
      labels[error] = format_error(error);
      chart.legend.push_back(row.is_unbeaten ? name + " *" : name);
      curves.push_back(
          {{error, *time.of(row),
            fmt::format("{}: {}, with an error of {}", name, time.in_words(row), labels[error])}});
    }
    chart.x = parameter_axis(
        collect(labels, [](auto& each) { return Axis::Tick{each.first, each.second}; }));
    return draw(chart);
  }

  // Plots each variant's samples around its own median, since spreads are tiny beside differences.
  std::string samples(const JudgedPoint& at, bool full_width) const {
    const bool cpu = !device_.traits.reports_gpu_time;
    RowChart chart{.frame = framed({cpu ? "CPU samples" : "samples",
                                    cpu ? cpu_caveat
                                        : "Each run against its variant's median; earlier rounds "
                                          "are higher up.",
                                    Unit::percent, Axis::Tick{0}},
                                   at)};
    chart.full_width = full_width;
    std::vector<double> distances;
    for (const std::size_t index : shown_rows(at, chart.frame)) {
      const std::vector<double>& all = at.point->rows[index].samples_ns;
      const double median = median_ns(at, index);
      RowChart::Row& row = chart.rows.emplace_back(labelled(at, index));
      for (std::size_t n = 0; n < all.size(); n += (all.size() - 1) / max_dots + 1) {
        row.samples.push_back(100 * (all[n] - median) / std::max(median, 1.0));
        distances.push_back(std::abs(row.samples.back()));
      }
      row.remark = row.samples.size() == all.size()
                       ? counted(all.size(), "run")
                       : fmt::format("{} of {} runs", row.samples.size(), all.size());
    }
    // A few far outliers would squeeze all the rest into a line.
    std::ranges::sort(distances);
    const double usual = distances[distances.size() * 9 / 10];
    const double reach = std::max(0.1, std::min(distances.back(), std::max(5 * usual, 2.0)));
    chart.axis = measure_axis({-std::min(reach, 100.0), reach}, Unit::percent);
    const std::size_t beyond =
        distances.end() - std::ranges::upper_bound(distances, chart.axis.high);
    if (beyond > 0)
      chart.frame.subtitle += " At the edge: " + counted(beyond, "run") + " off the scale.";
    return draw(chart);
  }

  // Returns the indices of the timed rows, fastest first.
  static std::vector<std::size_t> ranked(const JudgedPoint& at) {
    std::vector<std::size_t> order;
    for (std::size_t index = 0; index < at.judgement.rows.size(); ++index) {
      if (at.judgement.rows[index].time_ns) order.push_back(index);
    }
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return median_ns(at, index); });
    return order;
  }

 private:
  // Adds the experiment, device and parameters, so that a saved plot explains itself.
  Frame framed(Frame frame, const Params& params) const {
    frame.title = findings_.name + ": " + frame.title;
    frame.subtitle = fmt::format("{}{}{}. {}", device_title(device_), params.empty() ? "" : ", ",
                                 to_string(params), frame.subtitle);
    return frame;
  }
  Frame framed(const Frame& frame) const { return framed(frame, axes_.constants); }
  Frame framed(const Frame& frame, const JudgedPoint& at) const {
    return framed(frame, at.point->params);
  }

  std::string selection(std::size_t shown) const {
    return fmt::format(" The baseline and the fastest: {} of {} variants.", shown,
                       axes_.variants.size());
  }

  // A variant has the same series style in all its experiment's plots.
  std::size_t style_id_of(const std::string& variant) const {
    return std::ranges::find(curves_, variant) - curves_.begin();
  }

  RowChart::Row labelled(const JudgedPoint& at, std::size_t index) const {
    const std::string& name = at.point->rows[index].name;
    const bool many = axes_.variants.size() > Svg::style_count;
    return {.name = name,
            .style_id = many ? (name == at.point->baseline ? 1 : 0) : style_id_of(name),
            .strong = at.judgement.rows[index].best};
  }

  // A few rows keep the file's order. Many rows are ranked and truncated, but keep the baseline.
  std::vector<std::size_t> shown_rows(const JudgedPoint& at, Frame& frame) const {
    std::vector<std::size_t> order = ranked(at);
    if (order.size() <= Svg::style_count) std::ranges::sort(order);
    if (order.size() <= max_bars) return order;
    const auto baseline = std::find_if(
        order.begin() + max_bars, order.end(),
        [&](std::size_t index) { return at.point->rows[index].name == at.point->baseline; });
    if (baseline != order.end()) order[max_bars - 1] = *baseline;
    order.resize(max_bars);
    frame.subtitle += selection(max_bars);
    return order;
  }

  // Sets the x axis, and returns each value's position. Words are evenly spaced, as are a few
  // numbers that no scale separates, such as 0, 1, 2, 4, 32, 33.
  std::map<Value, double> lay_out_x(CurveChart& chart) const {
    std::vector<Value> values;
    std::map<Value, double> positions;
    for (const JudgedPoint& at : findings_.points) {
      const Value* value = value_of(at.point->params, axes_.along);
      if (value == nullptr || !positions.try_emplace(*value, number_in(*value).value_or(0)).second)
        continue;
      values.push_back(*value);
      chart.joined = chart.joined && number_in(*value);
    }
    if (chart.joined)
      std::ranges::sort(values, {}, [&](const Value& v) { return positions.at(v); });
    const auto axis = [&] {
      const auto tick = [&](auto& v) { return Axis::Tick{positions.at(v), to_short_string(v)}; };
      return parameter_axis(collect(values, tick));
    };
    chart.x = axis();
    if (chart.joined && (values.size() > 12 || keeps_apart(chart.x))) {
      if (chart.x.log && values.size() > 2) chart.x_title += " (logarithmic)";
      return positions;
    }
    for (std::size_t at = 0; at < values.size(); ++at)
      positions[values[at]] = static_cast<double>(at);
    chart.x = axis();
    if (chart.joined) chart.x_title += " (not to scale)";
    return positions;
  }

  const results::Findings& findings_;
  const Axes& axes_;
  const DeviceInfo& device_;
  const std::vector<std::string> curves_;
};

}  // namespace

std::vector<Plot> plots(const results::Findings& findings, const Axes& axes,
                        const DeviceInfo& device) {
  const std::vector<Measure> measures = measures_of(findings, axes, device);
  if (measures.empty()) return {};
  const Plotter plotter(findings, axes, device);
  const auto keys = key_points(findings);
  const JudgedPoint& shown =
      !keys.empty() ? findings.points[keys.back()]
                    : *std::ranges::max_element(findings.points, {}, [](const auto& at) {
                        return Plotter::ranked(at).size();
                      });
  std::vector<Plot> drawn;
  const auto add = [&](const std::string& name, std::string svg) {
    drawn.emplace_back(fmt::format("{}-{}.svg", file_stem(findings.name), name), std::move(svg));
  };
  for (const Measure& measure : measures) {
    add(measure.name, axes.along.empty() ? plotter.rows(measure, shown) : plotter.curves(measure));
  }

  if (device.traits.reports_gpu_time && Plotter::ranked(shown).size() > max_bars) {
    add("ranking", plotter.ranking(measures.front(), shown));
  }
  const auto has_trade_off = [](const JudgedPoint& at) {
    return std::ranges::any_of(at.judgement.rows, &results::RowJudgement::is_unbeaten);
  };
  const auto last = std::find_if(findings.points.rbegin(), findings.points.rend(), has_trade_off);
  if (last != findings.points.rend()) add("error", plotter.accuracy(measures.front(), *last));
  const bool alone_on_its_line = axes.series.size() > 1 || drawn.size() % 2 == 0;
  add("samples", plotter.samples(shown, alone_on_its_line));
  return drawn;
}

std::vector<Plot> plots(const results::Results& results) {
  std::vector<Plot> drawn;
  for (const results::Findings& findings : results::findings_of(results)) {
    std::ranges::move(plots(findings, axes_of(findings), results.header.device),
                      std::back_inserter(drawn));
  }
  return drawn;
}

}  // namespace gpuexp::report
