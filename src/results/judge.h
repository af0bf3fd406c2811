// Derives statistics, verdicts and rates from the samples of one point.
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
  std::optional<double> share_of_peak;        // set only if the bytes are several times the L2
  std::optional<double> share_of_flops_peak;  // set only if the unit and its rate are known
  std::string unit;                           // the unit of the FLOP/s peak: "fp32", "bf16 tensor"
};

// Reasons to distrust a time.
struct Doubts {
  bool at_launch_floor = false;
  bool above_peak = false;
  bool above_flops_peak = false;
  std::size_t outliers = 0;  // the number of samples far from the median, if they are many
};

// On the CPU device, only `time_ns` is set.
struct RowJudgement {
  std::optional<stats::Summary> time_ns;    // nullopt if the row was not timed
  bool ranked = false;                      // the row has a GPU time
  bool is_baseline = false;                 // a baseline has no contrast
  std::optional<std::size_t> baseline;      // the row that `contrast` is against
  std::optional<stats::Contrast> contrast;  // nullopt without a timed baseline
  bool best = false;                        // the row is the fastest or tied with it
  std::optional<stats::Estimate> joules;    // of one run
  std::optional<double> watts;
  bool least_energy = false;  // among rivals, the row takes the least energy or is tied for that
  bool shows_error = false;   // the point's errors differ by more than rounding
  bool is_unbeaten =
      false;  // with those, no rival is as good in both time and error, and better in one
  Rates rates;
  Doubts doubts;
};

enum class ClaimOutcome { holds, fails, unsettled, unchecked, unmeasured };

// A claim's outcome at one point. A family is represented by its fastest member.
struct ClaimJudgement {
  ClaimOutcome outcome = ClaimOutcome::unmeasured;
  std::size_t variant = 0;  // a row index; this and the later fields are unset if unmeasured
  std::size_t than = 0;
  stats::Contrast contrast;
};

// A checked row that the fastest one is compared with.
struct RunnerUp {
  std::size_t row = 0;
  stats::Contrast contrast;  // the fastest row against this one
};

struct Judgement {
  std::vector<RowJudgement> rows;      // one for each of Point::rows
  std::vector<ClaimJudgement> claims;  // one for each of Point::claims
  std::optional<std::size_t> fastest;  // the index of the fastest `best` row
  std::optional<RunnerUp> runner_up;   // the fastest row that is shown to be slower than the best
  std::optional<RunnerUp> most_accurate;  // is set if the fastest row has a larger error
  bool clock_moved = false;
};

Judgement judge(const Point& point, const DeviceInfo& device, const Timer& timer);

// Judges a member that was only screened. It ran in other rounds than the baseline, so their
// contrast is unpaired and has a wider margin.
RowJudgement judge_screened_row(const Point& point, const Row& row, const DeviceInfo& device,
                                const Timer& timer);

// The sampler's stopping rule. Returns whether each row needs more rounds; all false means stop. A
// row with fewer samples than another has been dropped, and never returns.
std::vector<bool> rows_to_sample(const Point& point, const Timer& timer);

// `code_key` is equal for rows with the same machine code. `run_key` is equal if they also have the
// same launches, arguments and cache mode. Both are empty if the code is not known.
std::string code_key(const Row& row);
std::string run_key(const Row& row);

// Returns the contrast, with the verdict `same` if the rows run identically on the same inputs.
stats::Contrast unless_identical(stats::Contrast contrast, const Row& a, const Row& b);

// Whether the row is `ok` and has samples that can be judged.
bool is_timed(const Row& row);

// A row with another process's time in its own gets no verdict, and `--resume` measures it again.
inline bool is_time_sliced(const Row& row) { return !row.time_sliced_by.empty(); }
inline bool is_comparable(const Row& row) { return is_timed(row) && !is_time_sliced(row); }

// Whether the row is strongly checked, and not a variant at another revision.
inline bool is_eligible(const Row& row) {
  return row.checked && row.weak.empty() && row.role == Role::declared;
}
inline bool can_be_best(const Row& row) { return is_eligible(row) && is_comparable(row); }

// Whether the row is neither `ok` nor `skipped`.
inline bool has_failed(const Row& row) { return is_failure(row.status); }

// Returns how well the row is checked: "passed", "weak" or "none", or "" unless its status is ok.
std::string_view check_of(const Point& point, const Row& row);

}  // namespace gpuexp::results
