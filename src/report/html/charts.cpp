#include "report/html/charts.h"

#include <algorithm>

#include "report/html/svg.h"
#include "support/ranges.h"

#include "support/text.h"

namespace gpuexp::report {
namespace {

constexpr double padding = 18;
constexpr double max_label_width = 110;
constexpr double narrow = 560;
constexpr double wide = 1136;  // two narrow charts and the gap between them

// The part of the picture between the axes.
struct Area {
  double left = 0;
  double right = 0;
  double top = 0;
  double bottom = 0;
};

// Returns the y coordinate below the heading.
double draw_heading(Svg& svg, const Frame& frame, double width) {
  const double room = width - 2 * padding;
  svg.text({padding, 29}, frame.title, "title", room * 0.66);  // leaves room for the Save link
  return svg.paragraph({padding, 48}, frame.subtitle, "soft", room);
}

// Labels the ticks from left to right, leaving out those that would touch the one before.
template <class ToX>
void draw_x_labels(Svg& svg, const Axis& axis, const Area& area, ToX x_of) {
  double free_from = 0;
  for (const auto& [value, label] : axis.ticks) {
    const double x = x_of(value);
    const double half = std::min(Svg::width_of(label), max_label_width) / 2;
    if (x - half < free_from) continue;
    svg.line({{x, area.top}, {x, area.bottom}}, "rule");
    svg.text({x, area.bottom + 17}, label, "soft middle", max_label_width);
    free_from = x + half + 6;
  }
}

// ---- Curves ----

double draw_legend(Svg& svg, const CurveChart& chart, double top, double width) {
  Vec2 at{padding, top + 8};
  for (std::size_t style_id = 0; style_id < chart.legend.size(); ++style_id) {
    const std::string& name = chart.legend[style_id];
    if (name.empty()) continue;
    const auto wide_letters =
        std::ranges::count_if(name, [](char c) { return contains("mwMW", c); });
    const double room = std::min(Svg::width_of(name) + 5.0 * wide_letters, narrow - 100);
    if (at.x > padding && at.x + 44 + room > width - padding) at = {padding, at.y + 20};
    if (chart.joined) svg.line({at, {at.x + 36, at.y}}, "curve " + Svg::class_of(style_id));
    svg.marker({at.x + 18, at.y}, style_id, name);
    svg.text({at.x + 44, at.y + 4}, name, "", room);
    at.x += 44 + room + 16;
  }
  return at.y + 14;
}

// Draws a line from `low` to `high`, with a cap of half-width `cap` at each end.
void draw_interval(Svg& svg, Vec2 low, Vec2 high, Vec2 cap, const std::string& style) {
  if (std::hypot(high.x - low.x, high.y - low.y) < 2) return;
  svg.line({{low.x - cap.x, low.y - cap.y},
            {low.x + cap.x, low.y + cap.y},
            low,
            high,
            {high.x - cap.x, high.y - cap.y},
            {high.x + cap.x, high.y + cap.y}},
           "interval " + style);
}

void draw_panel(Svg& svg, const CurveChart& chart, const CurveChart::Panel& panel, const Axis& y,
                const Area& area) {
  constexpr std::size_t max_markers = 40;  // per curve
  const double span = area.right - area.left;
  const double last_label = std::min(Svg::width_of(chart.x.ticks.back().label), max_label_width);
  const double inset = chart.joined ? std::max(16.0, last_label / 2)
                                    : span / 2 / static_cast<double>(chart.x.ticks.size());
  const auto x_of = [&](double v) {
    return area.left + inset + chart.x.share(v) * (span - 2 * inset);
  };
  const auto y_of = [&](double v) { return std::lerp(area.bottom, area.top, y.share(v)); };
  svg.text({area.left, area.top - 11}, panel.title, "strong", span * 0.9);
  for (const auto& [value, label] : y.ticks) {
    svg.line({{area.left, y_of(value)}, {area.right, y_of(value)}}, "rule");
    svg.text({area.left - 8, y_of(value) + 4}, label, "soft end");
  }
  draw_x_labels(svg, chart.x, area, x_of);
  svg.text({area.left + span / 2, area.bottom + 36}, chart.x_title, "middle", span);
  if (const auto& guide = chart.frame.guide) {
    svg.line({{area.left, y_of(guide->value)}, {area.right, y_of(guide->value)}}, "axis");
    svg.text({area.left + 4, y_of(guide->value) - 5}, guide->label, "soft", span);
  }
  for (std::size_t style_id = 0; style_id < panel.curves.size(); ++style_id) {
    const auto& marks = panel.curves[style_id];
    const double slot = (style_id + 0.5) / static_cast<double>(panel.curves.size()) - 0.5;
    const double x_offset =
        chart.joined ? 0 : slot * std::min(inset * 1.4, 16.0 * panel.curves.size());
    const auto points =
        collect(marks, [&](auto& m) { return Vec2{x_of(m.x) + x_offset, y_of(m.y.value)}; });
    if (chart.joined && points.size() > 1) svg.line(points, "curve " + Svg::class_of(style_id));
    const std::size_t stride = chart.joined ? marks.size() / (max_markers + 1) + 1 : 1;
    for (std::size_t at = 0; at < marks.size(); at += stride) {
      if (const stats::Estimate& estimate = marks[at].y; estimate.bounded()) {
        draw_interval(svg, {points[at].x, y_of(estimate.low)}, {points[at].x, y_of(estimate.high)},
                      {3, 0}, Svg::class_of(style_id));
      }
      svg.marker(points[at], style_id, marks[at].tip);
    }
  }
}

Axis y_axis_of(const CurveChart& chart) {
  std::vector<double> values;
  if (chart.frame.guide) values.push_back(chart.frame.guide->value);
  for (const auto& panel : chart.panels) {
    for (const auto& curve : panel.curves) {
      for (const auto& mark : curve)
        values.insert(values.end(), {mark.y.low, mark.y.value, mark.y.high});
    }
  }
  return measure_axis(std::move(values), chart.frame.unit);
}

// ---- Rows ----

template <class ToX>
void draw_row(Svg& svg, const RowChart& chart, const RowChart::Row& row, double y, ToX x_of) {
  const std::string css_class = Svg::class_of(row.style_id);
  if (!row.samples.empty()) {
    std::vector<Vec2> points;
    for (const double sample : row.samples) {
      const double order = (points.size() + 0.5) / static_cast<double>(row.samples.size());
      points.push_back({x_of(sample), y + 16 * (order - 0.5)});
    }
    return svg.dots(points, css_class);
  }
  const bool ratio = chart.frame.unit == Unit::ratio;
  const bool bar = ratio || !chart.axis.log;
  if (bar)
    svg.box({x_of(ratio ? 1 : 0), y - 8}, {x_of(row.value.value), y + 8}, "bar " + css_class);
  if (row.value.bounded()) {
    draw_interval(svg, {x_of(row.value.low), y}, {x_of(row.value.high), y}, {0, 4},
                  bar ? "pen" : css_class);
  }
  if (!bar) svg.marker({x_of(row.value.value), y}, row.style_id, row.name + ": " + row.remark);
}

}  // namespace

std::string draw(const CurveChart& chart) {
  const std::size_t count = chart.panels.size();
  const std::size_t across = count == 4 ? 2 : std::min<std::size_t>(count, 3);
  const double width = count == 1 ? narrow : wide;
  const double title_height = count == 1 ? 14 : 30;
  const Vec2 cell{(width - padding) / static_cast<double>(across), title_height + 210 + 46};
  const Axis y = y_axis_of(chart);
  Frame frame = chart.frame;
  if (y.log) frame.subtitle += " Log scale.";

  Svg svg;
  const double top = draw_legend(svg, chart, draw_heading(svg, frame, width), width);
  double bottom = top;
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t line = at / across;
    const double left = cell.x * static_cast<double>(at % across);
    bottom = top + cell.y * static_cast<double>(line + 1);
    draw_panel(svg, chart, chart.panels[at], y,
               {left + 72, left + cell.x - 6, bottom - cell.y + title_height, bottom - 46});
  }
  return std::move(svg).finish({width, bottom + 6}, frame.title);
}

std::string draw(const RowChart& chart) {
  constexpr double row_height = 26;
  double names = 0;
  double remarks = 0;
  for (const auto& row : chart.rows) {
    names = std::max(names, std::min(Svg::width_of(row.name), 300.0));
    remarks = std::max(remarks, Svg::width_of(row.remark));
  }
  const double width = chart.full_width || names + remarks > 290 ? wide : narrow;
  Frame frame = chart.frame;
  if (chart.axis.log) frame.subtitle += " Log scale.";

  Svg svg;
  const bool labelled_guide = frame.guide && !frame.guide->label.empty();
  const double top = draw_heading(svg, frame, width) + (labelled_guide ? 16 : 2);
  const Area area{padding + names * 1.1 + 12, width - padding - remarks - 14, top,
                  top + row_height * static_cast<double>(chart.rows.size())};
  const auto x_of = [&](double v) { return std::lerp(area.left, area.right, chart.axis.share(v)); };
  draw_x_labels(svg, chart.axis, area, x_of);
  if (frame.guide) {
    const double x = x_of(frame.guide->value);
    svg.line({{x, area.top}, {x, area.bottom}}, "axis");
    svg.text({x, area.top - 5}, frame.guide->label, "soft middle",
             2 * std::min(x, width - x) - padding);
  }
  double y = top + row_height / 2;
  for (const auto& row : chart.rows) {
    svg.text({area.left - 12, y + 4}, row.name, row.strong ? "end strong" : "end", names);
    draw_row(svg, chart, row, y, x_of);
    svg.text({width - padding, y + 4}, row.remark, "end");
    y += row_height;
  }
  return std::move(svg).finish({width, area.bottom + 32}, frame.title);
}

}  // namespace gpuexp::report
