// The two kinds of chart, as plain values that know nothing of experiments.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/html/axis.h"
#include "stats/summary.h"

namespace gpuexp::report {

// The parts that both kinds of chart share.
struct Frame {
  std::string title;
  std::string subtitle;
  Unit unit = Unit::plain;
  std::optional<Axis::Tick> guide;  // a labelled reference line, such as the memory's peak
};

// Curves against a parameter, in panels that share their axes.
struct CurveChart {
  struct Mark {
    double x = 0;
    stats::Estimate y;
    std::string tip;
  };
  struct Panel {
    std::string title;
    std::vector<std::vector<Mark>> curves;  // one curve for each entry of `legend`
  };

  Frame frame;
  std::string x_title;
  Axis x;
  bool joined = true;               // false for categories, which no line joins
  std::vector<std::string> legend;  // an empty name still reserves its series style
  std::vector<Panel> panels;
};

// One line for each variant: a bar from zero (or from 1, for ratios), a marker where the axis has
// no zero, or a strip of samples.
struct RowChart {
  struct Row {
    std::string name;
    std::size_t style_id = 0;
    stats::Estimate value;
    std::vector<double> samples;  // drawn instead of `value`, from top to bottom
    std::string remark;
    bool strong = false;
  };

  Frame frame;
  Axis axis;
  std::vector<Row> rows;
  bool full_width = false;  // spans the whole page, rather than half
};

std::string draw(const CurveChart& chart);
std::string draw(const RowChart& chart);

}  // namespace gpuexp::report
