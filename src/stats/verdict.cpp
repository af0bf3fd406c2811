#include "stats/verdict.h"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <numbers>

namespace gpuexp::stats {
namespace {

// Subtracting the timing overhead can leave a time at or under zero, which means "under a tick".
double at_least_a_tick(double time_ns, const Criteria& criteria) {
  return std::max({time_ns, criteria.tick_ns, 1.0});
}

// The difference (variant minus baseline) and the speed-up for each pair of samples.
struct Pairs {
  std::vector<double> differences_ns;
  std::vector<double> speedups;

  void add(double baseline_ns, double variant_ns, const Criteria& criteria) {
    differences_ns.push_back(variant_ns - baseline_ns);
    speedups.push_back(at_least_a_tick(baseline_ns, criteria) /
                       at_least_a_tick(variant_ns, criteria));
  }
};

Contrast decide(const Estimate& differences_ns, const Estimate& speedup, Samples baseline_ns,
                const Criteria& criteria) {
  const double time_ns = at_least_a_tick(median(baseline_ns), criteria);
  const double margin_ns = criteria.margin_ns(time_ns);
  Verdict verdict = Verdict::unclear;
  if (differences_ns.high < -margin_ns) verdict = Verdict::faster;
  if (differences_ns.low > margin_ns) verdict = Verdict::slower;
  if (differences_ns.low >= -margin_ns && differences_ns.high <= margin_ns) verdict = Verdict::same;
  // A coarse timer, whose margin exceeds a quarter of the time, cannot show that two times agree.
  const bool is_timer_too_coarse =
      margin_ns > std::max(0.25, criteria.margin) * time_ns && criteria.tick_ns > 100;
  if (is_timer_too_coarse && verdict == Verdict::same) verdict = Verdict::unclear;
  const bool at_resolution = baseline_ns.size() >= looks[2] &&
                             differences_ns.high - differences_ns.low <= 2 * criteria.tick_ns;
  const double variant_ns = at_least_a_tick(time_ns / speedup.value, criteria);
  const double min_relative_width = criteria.min_width_ns / 2 / std::min(time_ns, variant_ns);
  return {verdict, speedup.widened_to(speedup.value * min_relative_width), margin_ns / time_ns,
          at_resolution, differences_ns.high <= margin_ns && !is_timer_too_coarse};
}

// Reduces a long series to evenly spaced quantiles, which can only widen an interval.
std::vector<double> subsample_quantiles(Samples samples) {
  const std::size_t count = std::min(samples.size(), looks.back());
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  std::vector<double> kept(count);
  for (std::size_t i = 0; i < count; ++i) kept[i] = sorted[(2 * i + 1) * sorted.size() / count / 2];
  return kept;
}

// Returns the Hodges-Lehmann estimate from all n * m pairs, with the rank-sum test's interval.
Estimate estimate_shift(std::vector<double> pairs, double n, double m, double rate) {
  const auto nth = [&](std::size_t i) {
    std::ranges::nth_element(pairs, pairs.begin() + static_cast<std::ptrdiff_t>(i));
    return pairs[i];
  };
  const double value = (nth((pairs.size() - 1) / 2) + nth(pairs.size() / 2)) / 2;
  const double z = std::numbers::sqrt2 * boost::math::erfc_inv(rate);
  const double rank = n * m / 2 - z * std::sqrt(n * m * (n + m + 1) / 12);
  if (rank < 1) return {.value = value};
  const auto k = static_cast<std::size_t>(rank);
  return {value, nth(k - 1), nth(pairs.size() - k)};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return std::array{"faster", "slower", "same", "unclear"}.at(static_cast<int>(verdict));
}

Contrast contrast_paired(Samples baseline_ns, Samples variant_ns, const Criteria& criteria) {
  const std::size_t rounds = std::min(baseline_ns.size(), variant_ns.size());
  Pairs pairs;
  for (std::size_t i = 0; i < rounds; ++i) pairs.add(baseline_ns[i], variant_ns[i], criteria);
  return decide(estimate_median(std::move(pairs.differences_ns), criteria.error_rate),
                estimate_median(std::move(pairs.speedups), criteria.error_rate),
                baseline_ns.first(rounds), criteria);
}

Contrast contrast_unpaired(Samples baseline_ns, Samples variant_ns, const Criteria& criteria) {
  const std::vector<double> baselines = subsample_quantiles(baseline_ns);
  const std::vector<double> variants = subsample_quantiles(variant_ns);
  Pairs pairs;
  for (const double baseline : baselines) {
    for (const double variant : variants) pairs.add(baseline, variant, criteria);
  }
  const auto estimate = [&](std::vector<double>& values) {
    return estimate_shift(std::move(values), static_cast<double>(baselines.size()),
                          static_cast<double>(variants.size()), criteria.error_rate);
  };
  return decide(estimate(pairs.differences_ns), estimate(pairs.speedups), baseline_ns, criteria);
}

}  // namespace gpuexp::stats
