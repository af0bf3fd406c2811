// What the passes of pass.h share. nvcc compiles this header too, as C++17.
#pragma once

#include <cmath>
#include <cstdint>

#include "core_types/element_type.h"

namespace gpuexp::backend {

// The count, first index, sum and range of what a pass marked.
struct Tally {
  std::int64_t count = 0;
  std::int64_t first = INT64_MAX;
  double sum = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  GPUEXP_HOST_DEVICE void mark(std::int64_t i, double value = 0) {
    merge({1, i, value, value, value});
  }
  GPUEXP_HOST_DEVICE void merge(const Tally& other) {
    count += other.count;
    first = other.first < first ? other.first : first;
    sum += other.sum;
    min = other.min < min ? other.min : min;
    max = other.max > max ? other.max : max;
  }
};

struct Tolerance {
  double rtol = 0;
  double atol = 0;
  bool nan_ok = false;

  // Written so that NaN fails, and an infinity matches only itself.
  GPUEXP_HOST_DEVICE bool accepts(double actual, double expected) const {
    if (std::isnan(actual)) return nan_ok && std::isnan(expected);
    if (std::isinf(actual) || std::isinf(expected)) return actual == expected;
    return std::fabs(actual - expected) <= atol + rtol * std::fabs(expected);
  }
};

}  // namespace gpuexp::backend
