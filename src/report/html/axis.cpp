#include "report/html/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace gpuexp::report {
namespace {

constexpr std::size_t max_ticks = 7;

// Ticks are round numbers, so labels have no trailing zeros. A time's unit is chosen by `size`.
std::string tick_label(double value, Unit unit, double size) {
  if (unit == Unit::ratio) return fmt::format("{:g}x", value);
  if (unit == Unit::percent) return value == 0 ? "0" : fmt::format("{:+g}%", value);
  if (unit == Unit::plain || value == 0) return fmt::format("{:g}", value);
  if (size >= 1e9) return fmt::format("{:g} s", value / 1e9);
  return size >= 1e6 ? fmt::format("{:g} ms", value / 1e6) : fmt::format("{:g} µs", value / 1e3);
}

// Returns ticks that enclose the range, spaced by 1, 2 or 5 times a power of ten.
std::vector<double> even_steps(double low, double high) {
  const double min_step = (high - low) / (max_ticks - 1.5);
  const double power = std::pow(10, std::floor(std::log10(min_step)));
  const double step = power * (min_step <= power       ? 1
                               : min_step <= 2 * power ? 2
                               : min_step <= 5 * power ? 5
                                                       : 10);
  std::vector<double> steps;
  for (auto n = std::lround(std::floor(low / step)); steps.empty() || steps.back() < high; ++n) {
    steps.push_back(static_cast<double>(n) * step);
  }
  return steps;
}

// Returns logarithmic ticks that enclose the range, with as many per decade as there is room for.
std::vector<double> decade_steps(double low, double high) {
  const double decades = std::log10(high / low);
  const std::vector<double> digits = decades < 2.5   ? std::vector{1., 2., 5.}
                                     : decades < 3.6 ? std::vector{1., 3.}
                                                     : std::vector{1.};
  const int stride = static_cast<int>(decades / max_ticks) + 1;
  std::vector<double> steps;
  for (auto power = static_cast<int>(std::floor(std::log10(low)));; power += stride) {
    for (const double digit : digits) {
      const double step = digit * std::pow(10, power);
      if (step <= low) steps.clear();
      steps.push_back(step);
      if (step >= high) return steps;
    }
  }
}

double widest_gap(const Axis& axis) {
  double widest = 0;
  for (std::size_t at = 1; at < axis.ticks.size(); ++at) {
    widest =
        std::max(widest, axis.share(axis.ticks[at].value) - axis.share(axis.ticks[at - 1].value));
  }
  return widest;
}

}  // namespace

double Axis::share(double value) const {
  value = std::clamp(value, low, high);
  if (low == high) return 0.5;
  return log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

Axis measure_axis(std::vector<double> values, Unit unit) {
  // Beyond this ratio, a linear scale hides the smallest value. For rates, the largest matters
  // most.
  const double widest_linear = unit == Unit::time_ns ? 40 : 1e4;
  constexpr double max_magnitude = 1e30;
  const bool ratio = unit == Unit::ratio;
  std::erase_if(values, [&](double v) {
    return !(std::abs(v) < max_magnitude) || (ratio && v < 1 / max_magnitude);
  });
  if (ratio) values.insert(values.end(), {0.98, 1.02});
  if (values.empty()) values.push_back(1);
  const auto [low, high] = std::ranges::minmax(values);
  Axis axis;
  std::vector<double> steps;
  if (ratio || (unit != Unit::percent && low > 1 / max_magnitude && high > widest_linear * low)) {
    const double padding = std::pow(high / low, 0.08);
    axis = {low / padding, high * padding, true};
    steps = high > 4 * low ? decade_steps(axis.low, axis.high) : even_steps(axis.low, axis.high);
    std::erase_if(steps, [&](double step) { return step < axis.low || step > axis.high; });
  } else {
    steps = even_steps(std::min(low, 0.0), high > 1 / max_magnitude ? high : 1);
    axis = {steps.front(), steps.back()};
  }
  for (const double step : steps) {
    axis.ticks.push_back({step, tick_label(step, unit, axis.log ? step : axis.high)});
  }
  return axis;
}

Axis parameter_axis(const std::vector<Axis::Tick>& values) {
  Axis linear{values.front().value, values.back().value, false, values};
  Axis logarithmic{linear.low, linear.high, true, values};
  return linear.low > 0 && widest_gap(logarithmic) < widest_gap(linear) ? logarithmic : linear;
}

bool keeps_apart(const Axis& axis) {
  const auto close = [&](const Axis::Tick& a, const Axis::Tick& b) {
    return axis.share(b.value) - axis.share(a.value) < 0.04;
  };
  return std::ranges::adjacent_find(axis.ticks, close) == axis.ticks.end();
}

}  // namespace gpuexp::report
