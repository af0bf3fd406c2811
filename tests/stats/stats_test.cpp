#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "stats/verdict.h"

namespace gpuexp::stats {
namespace {

using Times = std::vector<double>;

// Returns log-normal times with the given median, since real times are skewed too.
Times random_times(std::mt19937& random, std::size_t count, double median_ns) {
  std::lognormal_distribution<double> noise(0, 0.2);
  Times times(count);
  for (double& time : times) time = median_ns * noise(random);
  return times;
}

TEST(Median, IntervalHasTheRanksOfTheSignTest) {
  // The expected ranks come from exact binomial sums. A rank of 0 means no interval.
  for (const auto& [count, rate, rank] : {std::tuple{1, 0.01, 0},
                                          {7, 0.01, 0},
                                          {8, 0.01, 1},
                                          {9, 0.002, 0},
                                          {10, 0.002, 1},
                                          {16, 0.002, 2},
                                          {20, 0.05, 6},
                                          {100, 0.05, 40},
                                          {256, 0.002, 103},
                                          {10000, 0.01, 4871}}) {
    Times samples(count);
    std::iota(samples.rbegin(), samples.rend(), 1);
    const Estimate estimate = estimate_median(samples, rate);
    EXPECT_EQ(estimate.value, (count + 1) / 2.0);
    EXPECT_EQ(estimate.low, rank == 0 ? -INFINITY : rank) << count;
    EXPECT_EQ(estimate.high, rank == 0 ? INFINITY : count + 1 - rank) << count;
  }
}

TEST(Intervals, MissTheTruthAboutAsOftenAsTheyPromise) {
  std::mt19937 random(1);
  const Criteria criteria{.error_rate = 0.05};
  std::array<int, 3> misses{};
  const auto misses_it = [](const Estimate& e, double truth) {
    return e.low > truth || e.high < truth;
  };
  for (int trial = 0; trial < 1000; ++trial) {
    const Times a = random_times(random, 20, 2000);
    const Times b = random_times(random, 20, 1000);
    misses[0] += misses_it(estimate_median(a, criteria.error_rate), 2000);
    misses[1] += misses_it(contrast_paired(a, b, criteria).speedup, 2);
    misses[2] += misses_it(contrast_unpaired(a, b, criteria).speedup, 2);
  }
  for (const int count : misses) {
    EXPECT_LT(count, 70);
    EXPECT_GT(count, 20);
  }
}

TEST(Summary, HasTheUsualFigures) {
  const Summary summary = summarise(Times{2, 4, 4, 4, 5, 5, 7, 9}, 0.01);
  EXPECT_EQ(summary.median.value, 4.5);
  EXPECT_EQ(summary.mean, 5);
  EXPECT_DOUBLE_EQ(summary.stddev, std::sqrt(32.0 / 7));
  EXPECT_EQ(summary.min, 2);
  EXPECT_EQ(summary.max, 9);
}

TEST(Verdict, NeedsADifferenceBeyondOnePercentAndTwoTicks) {
  for (const auto& [baseline_ns, variant_ns, verdict, margin] :
       {std::tuple{100000, 101000, Verdict::same, 0.01},
        {100000, 101001, Verdict::slower, 0.01},
        {100000, 98999, Verdict::faster, 0.01},
        {1600, 1664, Verdict::same, 0.04},
        {1600, 1696, Verdict::slower, 0.04}}) {
    for (const auto contrast_of : {contrast_paired, contrast_unpaired}) {
      const Contrast contrast =
          contrast_of(Times(16, baseline_ns), Times(16, variant_ns), {.tick_ns = 32});
      EXPECT_EQ(contrast.verdict, verdict) << variant_ns;
      EXPECT_DOUBLE_EQ(contrast.margin, margin);
    }
  }
}

TEST(Verdict, IsUnclearUnderEightRepetitions) {
  EXPECT_EQ(contrast_paired(Times(7, 9000), Times(7, 1000), {}).verdict, Verdict::unclear);
  EXPECT_EQ(contrast_paired(Times(8, 9000), Times(8, 1000), {}).verdict, Verdict::faster);
  EXPECT_EQ(contrast_unpaired(Times(3, 9000), Times(3, 1000), {}).verdict, Verdict::unclear);
}

TEST(Verdict, PairingSeesThroughDrift) {
  Times baseline;
  Times variant;
  for (int round = 0; round < 16; ++round) {
    baseline.push_back(10000 + 1000 * round);
    variant.push_back(baseline.back() * 1.05);
  }
  EXPECT_EQ(contrast_unpaired(baseline, variant, {}).verdict, Verdict::unclear);
  baseline.resize(256, 1e6);  // rounds that the variant was not in
  const Contrast contrast = contrast_paired(baseline, variant, {});
  EXPECT_EQ(contrast.verdict, Verdict::slower);
  EXPECT_DOUBLE_EQ(contrast.speedup.value, 1 / 1.05);
}

TEST(Verdict, TakesTimesAtOrUnderZeroAsOneTick) {
  const Contrast contrast = contrast_paired(Times(16, 3200), Times(16, -32), {.tick_ns = 32});
  EXPECT_EQ(contrast.speedup.value, 100);
  EXPECT_EQ(contrast_paired(Times(16, 0), Times(16, 0), {}).speedup.value, 1);
}

}  // namespace
}  // namespace gpuexp::stats
