// Finds how a row's code differs from its rival's, for `evidence` to choose from.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "results/results.h"

namespace gpuexp::report {

struct Difference {
  static constexpr double min_notable = 1.5;  // a smaller ratio is not reported
  // These nominal cost ratios stand for features that one row has and the other lacks.
  static constexpr double slight = 2;
  static constexpr double major = 8;
  static constexpr double decisive = 32;

  double cost_ratio;  // above 1 if it should make the row slower than its rival
  std::string text;
  double weight = 1;        // lower for totals, which other differences explain
  bool either_way = false;  // the feature may help or hurt

  bool stands_out() const { return cost_ratio >= min_notable || cost_ratio * min_notable <= 1; }
  double size() const { return weight * std::abs(std::log(cost_ratio)); }
};

// Returns own / other, clamped so that a count of zero gives a ratio of only `limit`.
inline double cost_ratio(double own, double other, double limit = Difference::decisive) {
  return own == other ? 1 : std::clamp(own / other, 1 / limit, limit);
}

// Returns the value of the counter with this usual name, or nullopt if it was not read.
std::optional<double> counter(const results::Row& row, const char* metric);

// Whether the compiler left nothing with an effect in any of the row's kernels.
bool is_removed(const results::Row& row);

// Returns no differences unless the instructions of all kernels of both rows are known.
std::vector<Difference> differences_in_code(const results::Row& row, const results::Row& rival);

}  // namespace gpuexp::report
