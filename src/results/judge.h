// All that is derived from the samples of one point.
#pragma once

#include <optional>
#include <vector>

#include "results/results.h"
#include "stats/verdict.h"

namespace gpuexp::results {

struct Rates {
  std::optional<double> bytes_per_s;
  std::optional<double> flops_per_s;
  std::optional<double> items_per_s;
  std::optional<double> share_of_peak;        // only where the bytes are several times the L2's
  std::optional<double> share_of_flops_peak;  // only where the unit and its rate are known
  std::string unit;                           // of that peak: "fp32", "bf16 tensor"
};

// Reasons not to take a time at face value.
struct Doubts {
  bool at_launch_floor = false;
  bool above_peak = false;
  bool above_flops_peak = false;
  std::size_t outliers = 0;  // samples far from the median, if they are many
};

// Where times do not count, only `time_ns` is set.
struct RowJudgement {
  std::optional<stats::Summary> time_ns;    // none if it was not timed
  bool ranked = false;                      // it has a time that counts
  bool is_baseline = false;                 // and so has no contrast
  std::optional<std::size_t> baseline;      // the row that `contrast` is against
  std::optional<stats::Contrast> contrast;  // none without a measured baseline
  bool best = false;                        // the fastest checked row, or not shown to be slower
  Rates rates;
  Doubts doubts;
};

enum class ClaimOutcome { holds, fails, unsettled, unchecked, unmeasured };

// A claim at one point. A family stands for its fastest member.
struct ClaimJudgement {
  ClaimOutcome outcome = ClaimOutcome::unmeasured;
  std::size_t variant = 0;  // this and the rest only if it was measured
  std::size_t than = 0;
  stats::Contrast contrast;
};

// The fastest of the checked rows that are shown to be slower than the best.
struct RunnerUp {
  std::size_t row = 0;
  stats::Contrast lead;  // of the fastest row over it
};

struct Judgement {
  std::vector<RowJudgement> rows;      // as Point::rows
  std::vector<ClaimJudgement> claims;  // as Point::claims
  std::optional<std::size_t> fastest;  // of the `best` rows
  std::optional<RunnerUp> runner_up;
  bool clock_moved = false;
};

Judgement judge(const Point& point, const DeviceInfo& device, const Timer& timer);

// For one of its `heat_rows`. That ran in other rounds than the baseline did, so their contrast is
// unpaired, and has a wider margin.
RowJudgement judge_screened_row(const Point& point, const Row& row, const DeviceInfo& device,
                                const Timer& timer);

// The sampler's stopping rule: whether each row stays in the rounds. All false means settled.
// A row with fewer samples than another has left, and is never asked back.
std::vector<bool> rows_to_sample(const Point& point, const Timer& timer);

// Equal for rows that run the same machine code, and for those that also run it in the same way.
// Empty where the code is not known.
std::string code_key(const Row& row);
std::string run_key(const Row& row);

// The contrast, but `same` if the two rows are identical. They must have had the same inputs.
stats::Contrast unless_identical(stats::Contrast contrast, const Row& a, const Row& b);

// Whether it is `ok` and has samples that can be judged.
bool is_timed(const Row& row);

// Whether it is timed and strongly checked, and no twin from another revision.
bool can_be_best(const Row& row);

// Whether it is neither `ok` nor `skipped`.
inline bool has_failed(const Row& row) { return is_failure(row.status); }

}  // namespace gpuexp::results
