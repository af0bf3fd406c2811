// Chooses a plot axis's range, scale and ticks.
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

  // Maps `low` to 0 and `high` to 1. Values beyond the range are clamped.
  double share(double value) const;
};

// Returns an axis for measured values, ignoring any that are not finite. Ratios are logarithmic and
// include 1. Other axes include 0, unless their values span so much that they need a log scale.
Axis measure_axis(std::vector<double> values, Unit unit);

// Returns a linear or logarithmic axis, whichever spreads the ascending `values` more evenly.
Axis parameter_axis(const std::vector<Axis::Tick>& values);

// Whether no two values are so close on the axis that their marks would run together.
bool keeps_apart(const Axis& axis);

}  // namespace gpuexp::report
