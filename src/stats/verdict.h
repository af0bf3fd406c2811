// Tests whether one set of times differs from another. docs/verdicts.md gives the reasoning.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "stats/summary.h"

namespace gpuexp::stats {

// Adaptive sampling tests the samples after each of these round counts. Each such interim test, or
// look, gets an equal share of the error rate. A fixed number of repetitions is a single look.
inline constexpr std::array<std::size_t, 5> looks{16, 32, 64, 128, 256};
inline constexpr std::array<std::size_t, 9> regression_looks{16,  32,   64,   128, 256,
                                                             512, 1024, 2048, 4096};
inline constexpr double error_rate = 0.01;
// Fewer rounds give no interval at one look's error rate.
inline constexpr std::size_t min_rounds = 10;

// The least and the greatest of n samples miss the median with a probability of 2 / 2^n.
inline std::size_t rounds_for_an_interval(double rate) {
  return static_cast<std::size_t>(std::ceil(std::log2(2 / rate)));
}

enum class Verdict { faster, slower, same, unclear };
std::string_view name_of(Verdict verdict);

struct Criteria {
  double margin = 0.01;  // a difference under this share of the baseline's time is `same`
  double tick_ns = 0;
  double error_rate = stats::error_rate;
  double min_width_ns = 0;  // the narrowest interval to report for a time or a speed-up

  // The margin is at least two ticks, since rounding alone can make a difference of one tick.
  double margin_ns(double time_ns) const { return std::fmax(margin * time_ns, 2 * tick_ns); }
};

// The result of comparing a variant's times with a baseline's.
struct Contrast {
  Verdict verdict = Verdict::unclear;
  Estimate speedup;   // the baseline's time over the variant's; always above zero
  double margin = 0;  // the margin that was applied, as a share of the baseline's time
  // Set when many rounds have narrowed the difference to a tick either way. A difference that is
  // still unclear lies on the margin, and more samples would mostly show how the timer rounds.
  bool at_resolution = false;
  bool no_slower = false;  // any slowdown is within the margin, as `--strict` requires
  bool identical = false;  // the machine code is identical, so the verdict is `same`

  bool needs_more_samples() const { return verdict == Verdict::unclear && !at_resolution; }
};

// Compares samples from the same rounds. If one side has fewer, only the shared rounds count.
Contrast contrast_paired(Samples baseline_ns, Samples variant_ns, const Criteria& criteria);

// Compares samples from two separate runs.
Contrast contrast_unpaired(Samples baseline_ns, Samples variant_ns, const Criteria& criteria);

}  // namespace gpuexp::stats
