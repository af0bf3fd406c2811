// Where figures fall along one side of a plot, and which of them are labelled.
#pragma once

#include <string>
#include <vector>

namespace gpuexp::report {

enum class Unit { time_ns, ratio, percent, plain };

struct Axis {
  struct Tick {
    double value = 0;
    std::string label;
  };

  double low = 0;
  double high = 1;
  bool log = false;
  std::vector<Tick> ticks;

  // 0 at `low` and 1 at `high`; what lies beyond is put at the end.
  double share(double value) const;
};

// For what was measured. Ratios are logarithmic and include 1; the rest include 0, unless they span
// so much that only a logarithmic axis shows them all. Values that are not finite are ignored.
Axis measure_axis(std::vector<double> values, Unit unit);

// For a parameter's values, in rising order: linear or logarithmic, whichever spreads them best.
Axis parameter_axis(const std::vector<Axis::Tick>& values);

// Whether no two values are so close on the axis that their marks would run together.
bool keeps_apart(const Axis& axis);

}  // namespace gpuexp::report
