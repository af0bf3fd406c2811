// The passes that find how much error rounding explains. nvcc compiles this header too, as C++17.
#pragma once

#include "backend/tally.h"
#include "expr/evaluate.h"

namespace gpuexp::backend {

// Moves each element up or down at random, by one step of a type with that epsilon. Whole numbers
// stay, since they may be masks, indices or the ends of a range.
struct Nudge {
  expr::View of;
  double epsilon = 0;
  std::uint64_t seed = 0;
  std::int64_t indices() const { return of.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally&) const {
    const double value = expr::load(of, i).real;
    const double step = 0.75 * epsilon * value;  // from 0.75 to 1.5 steps, which rounds to one
    if (std::isfinite(value) && value != std::floor(value))
      expr::store_floating(of, i, expr::mix(seed + i) >> 63 == 0 ? value + step : value - step);
  }
};

// The rounding noise of an answer is how far nudged inputs move it. It is taken over groups of
// neighbouring elements, since any one element may stay put by chance.
struct Noise {
  static constexpr std::int64_t group_size = 64;
  struct Group {
    std::int64_t begin = 0, end = 0;
    double noise = 0;
    double small = 0;  // an element under this size is far smaller than its neighbours
  };
  expr::View answer, nudged;
  double epsilon = 0;

  GPUEXP_HOST_DEVICE std::int64_t groups() const { return (answer.size - 1) / group_size + 1; }
  GPUEXP_HOST_DEVICE double size_at(std::int64_t i) const {
    return std::fabs(expr::load(answer, i).real);
  }
  GPUEXP_HOST_DEVICE double one_rounding(std::int64_t i) const { return epsilon / 2 * size_at(i); }
  GPUEXP_HOST_DEVICE double moved(std::int64_t i) const {
    return std::fabs(expr::load(nudged, i).real - expr::load(answer, i).real);
  }

  // A few large elements or jumps hardly raise a geometric mean. In case the whole group jumped,
  // its noise is at most a small share of its size.
  GPUEXP_HOST_DEVICE Group group(std::int64_t index) const {
    const std::int64_t begin = index * group_size;
    const std::int64_t end = begin + group_size < answer.size ? begin + group_size : answer.size;
    double logs = 0, sizes = 0, count = 0;
    for (std::int64_t i = begin; i < end; ++i) {
      if (!std::isfinite(moved(i)) || moved(i) + size_at(i) == 0) continue;
      logs += std::log(std::fmax(moved(i), one_rounding(i)));
      sizes += size_at(i);
      ++count;
    }
    if (count == 0) return {begin, end};
    return {begin, end, std::fmin(std::exp(logs / count), sizes / count / 32), sizes / count / 8};
  }
};

// Marks each small element with its noise as a share of its group's. In a sum that cancels, they
// are alike, while an elementwise function has little noise where its value is small.
struct NoiseOfSmall {
  Noise of;
  std::int64_t indices() const { return of.groups(); }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t index, Tally& tally) const {
    const Noise::Group group = of.group(index);
    for (std::int64_t i = group.begin; i < group.end; ++i) {
      if (of.size_at(i) > 0 && of.size_at(i) < group.small && group.noise > 0)
        tally.mark(i, std::fmin(of.moved(i) / group.noise, 4.0));
    }
  }
};

// Marks each group with its mean error in units of the noise, or with infinity if an element is
// outside both the tolerance and `max_units`.
struct ErrorInNoise {
  expr::View actual;
  Noise of;
  double share_for_small = 1;
  Tolerance tolerance;
  double max_units = 0;
  std::int64_t indices() const { return of.groups(); }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t index, Tally& tally) const {
    const Noise::Group group = of.group(index);
    double total = 0;
    for (std::int64_t i = group.begin; i < group.end; ++i) {
      const double value = expr::load(actual, i).real;
      const double answer = expr::load(of.answer, i).real;
      const double noise = (of.size_at(i) < group.small ? share_for_small : 1) * group.noise;
      const double units = std::fabs(value - answer) / std::fmax(noise, of.one_rounding(i));
      if (units <= max_units) {
        total += units;
      } else if (!tolerance.accepts(value, answer)) {
        total = HUGE_VAL;
      }
    }
    tally.mark(index, total / static_cast<double>(group.end - group.begin));
  }
};

}  // namespace gpuexp::backend
