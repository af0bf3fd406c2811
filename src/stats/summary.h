// Summary statistics, and a distribution-free confidence interval for the median.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace gpuexp::stats {

// There must be at least one sample, and every sample must be finite.
using Samples = std::span<const double>;

// A value and its confidence interval, which is infinite if the samples are too few.
struct Estimate {
  double value = 0;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  bool bounded() const { return std::isfinite(low) && std::isfinite(high); }
  // Widens an interval narrower than 2 * `half_width` to reach that far on each side of the value.
  Estimate widened_to(double half_width) const {
    if (high - low >= 2 * half_width) return *this;
    return {value, std::fmin(low, value - half_width), std::fmax(high, value + half_width)};
  }
  // Returns the distance from the value to the further end of the interval.
  double max_deviation() const { return std::fmax(value - low, high - value); }
};

struct Summary {
  std::size_t count = 0;
  Estimate median;
  double mean = 0;
  double stddev = 0;  // NaN for one sample
  double min = 0;
  double max = 0;
};

double median(Samples samples);

// The interval misses the true median with a probability of at most `error_rate` (the sign test).
Estimate estimate_median(std::vector<double> samples, double error_rate);

Summary summarise(Samples samples, double error_rate);

}  // namespace gpuexp::stats
