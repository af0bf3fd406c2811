#include "stats/summary.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace gpuexp::stats {
namespace {

// Returns the largest k for which the k-th smallest and k-th largest of n samples enclose the true
// median with probability 1 - `error_rate`, or 0. The number of samples under the median is
// binomial, so the loop sums that distribution outwards from its middle.
std::size_t enclosing_rank(std::size_t n, double error_rate) {
  std::size_t k = n / 2;
  const auto log_factorial = [](std::size_t x) { return std::lgamma(static_cast<double>(x) + 1); };
  double probability = std::exp(log_factorial(n) - log_factorial(k) - log_factorial(n - k) -
                                static_cast<double>(n) * std::numbers::ln2);
  double covered = n % 2 == 0 ? probability : 2 * probability;
  for (; k > 0 && covered < 1 - error_rate; --k) {
    probability *= static_cast<double>(k) / static_cast<double>(n - k + 1);
    covered += 2 * probability;
  }
  return k;
}

}  // namespace

double median(Samples samples) {
  std::vector<double> copy(samples.begin(), samples.end());
  const auto upper = copy.begin() + std::ssize(copy) / 2;
  std::ranges::nth_element(copy, upper);
  return copy.size() % 2 == 1 ? *upper
                              : std::midpoint(*std::max_element(copy.begin(), upper), *upper);
}

Estimate estimate_median(std::vector<double> samples, double error_rate) {
  std::ranges::sort(samples);
  const std::size_t rank = enclosing_rank(samples.size(), error_rate);
  const double value =
      std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
  if (rank == 0) return {.value = value};
  return {value, samples[rank - 1], samples[samples.size() - rank]};
}

Summary summarise(Samples samples, double error_rate) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  const auto [min, max] = std::ranges::minmax(samples);
  return {.count = samples.size(),
          .median = estimate_median({samples.begin(), samples.end()}, error_rate),
          .mean = mean,
          .stddev = std::sqrt(squares / (count - 1)),
          .min = min,
          .max = max};
}

}  // namespace gpuexp::stats
