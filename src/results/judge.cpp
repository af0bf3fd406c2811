#include "results/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "core_types/to_string.h"
#include "results/accuracy.h"
#include "results/energy.h"
#include "results/instructions.h"

namespace gpuexp::results {
namespace {

using stats::Verdict;
using Index = std::optional<std::size_t>;

constexpr double usual_launch_floor_ns = 750;  // for results files that do not record it
constexpr double l2_multiple_for_peak = 4;
constexpr double jitter_ns = 2000;  // the delay that even an idle GPU sometimes adds
constexpr double outlier_share = 0.02;
constexpr double clock_tolerance = 0.02;
// Up to this many rows are sampled together until all are settled.
constexpr std::size_t max_kept_together = 4;

// Only the rounds that both rows ran in count, so that drift cannot favour a row that left early.
bool has_lower_median(const Row& a, const Row& b) {
  const std::size_t rounds = std::min(a.samples_ns.size(), b.samples_ns.size());
  return stats::median({a.samples_ns.data(), rounds}) <
         stats::median({b.samples_ns.data(), rounds});
}

template <class Predicate>
Index fastest_of(const Point& point, Predicate counts) {
  Index fastest;
  for (std::size_t i = 0; i < point.rows.size(); ++i) {
    if (!counts(point.rows[i])) continue;
    if (!fastest || has_lower_median(point.rows[i], point.rows[*fastest])) fastest = i;
  }
  return fastest;
}

// Returns the row called `name`, or the fastest member of the family called `name`.
Index claimed_row(const Point& point, const std::string& name) {
  return fastest_of(point, [&](const Row& row) {
    return (row.name == name || row.family == name) && row.role == Role::declared &&
           is_comparable(row);
  });
}

// Returns each row's baseline. A baseline is its own, and an untimed baseline gives nullopt.
std::vector<Index> baselines_of(const Point& point) {
  std::unordered_map<std::string_view, std::size_t> named;
  for (std::size_t i = 0; i < point.rows.size(); ++i) {
    named[point.rows[i].name] = i;
    if (point.rows[i].role == Role::declared) named.emplace(point.rows[i].family, i);
  }
  named.erase("");
  std::vector<Index> baselines;
  for (const Row& row : point.rows) {
    const auto found = named.find(point.baseline_for(row));
    const bool timed = found != named.end() && is_comparable(point.rows[found->second]);
    baselines.push_back(timed ? Index(found->second) : std::nullopt);
  }
  return baselines;
}

stats::Criteria criteria_of(const Point& point, const Timer& timer) {
  return {point.margin, timer.tick_ns, point.error_rate, timer.min_width_ns()};
}

stats::Contrast contrast_of(const Point& point, std::size_t row, std::size_t against,
                            const Timer& timer) {
  const stats::Contrast contrast = stats::contrast_paired(
      point.rows[against].samples_ns, point.rows[row].samples_ns, criteria_of(point, timer));
  return point.by_samples ? contrast
                          : unless_identical(contrast, point.rows[row], point.rows[against]);
}

// Without enough samples for an interval, rows are tied only if their ranges overlap.
bool is_tied(const Point& point, std::size_t row, std::size_t fastest, const Timer& timer) {
  const stats::Contrast contrast = contrast_of(point, row, fastest, timer);
  if (contrast.speedup.bounded() || contrast.identical) return contrast.verdict != Verdict::slower;
  const double longest_ns = std::ranges::max(point.rows[fastest].samples_ns);
  return std::ranges::min(point.rows[row].samples_ns) <=
         longest_ns + criteria_of(point, timer).margin_ns(longest_ns);
}

ClaimOutcome test_claim(const Claim& claim, const stats::Contrast& contrast) {
  const auto finding = [](bool holds, bool fails) {
    return holds ? ClaimOutcome::holds : fails ? ClaimOutcome::fails : ClaimOutcome::unsettled;
  };
  const double low = contrast.speedup.low;
  const double high = contrast.speedup.high;
  if (contrast.identical)
    return claim.is == Relation::same ? ClaimOutcome::holds : ClaimOutcome::fails;
  if (!claim.by) {
    const Verdict claimed = claim.is == Relation::faster   ? Verdict::faster
                            : claim.is == Relation::slower ? Verdict::slower
                                                           : Verdict::same;
    // An interval that is unclear between `same` and one side still rules out the other side.
    const bool ruled_out =
        (claimed == Verdict::faster && high <= 1) || (claimed == Verdict::slower && low >= 1);
    return finding(contrast.verdict == claimed, contrast.verdict != Verdict::unclear || ruled_out);
  }
  const double by = *claim.by;
  if (claim.is == Relation::faster) return finding(low >= by, high < by);
  if (claim.is == Relation::slower) return finding(high <= 1 / by, low > 1 / by);
  return finding(low >= 1 / by && high <= by, high < 1 / by || low > by);
}

ClaimJudgement judge_claim(const Claim& claim, const Point& point, const Timer& timer) {
  const Index variant = claimed_row(point, claim.variant);
  const Index than = claimed_row(point, claim.than.empty() ? point.baseline : claim.than);
  if (!variant || !than) return {};
  const stats::Contrast contrast = contrast_of(point, *variant, *than, timer);
  const auto is_doubtful = [&](Index i) {
    return point.rows[*i].needs_check || !point.rows[*i].weak.empty();
  };
  return {is_doubtful(variant) || is_doubtful(than) ? ClaimOutcome::unchecked
                                                    : test_claim(claim, contrast),
          *variant, *than, contrast};
}

// Some cards boost past the clock that their driver gives as the highest.
double highest_clock_mhz(const Point& point, const DeviceInfo& device) {
  const double seen = point.clocks_mhz.empty() ? 0 : std::ranges::max(point.clocks_mhz);
  return seen > (1 + clock_tolerance) * device.clock_mhz ? seen : device.clock_mhz;
}

Rates rates_of(const Point& point, const Row& row, double time_ns, const DeviceInfo& device) {
  const Work& work = row.work;
  const auto per_s = [&](const std::optional<double>& count) {
    return count && time_ns > 0 ? std::optional(*count * 1e9 / time_ns) : std::nullopt;
  };
  Rates rates{per_s(work.bytes), per_s(work.flops), per_s(work.items)};
  // A kernel's last writes may still be in L2 when it ends, which flatters small data.
  if (rates.bytes_per_s && device.peak_bytes_per_s > 0 &&
      *work.bytes >= l2_multiple_for_peak * static_cast<double>(device.l2_bytes)) {
    rates.share_of_peak = *rates.bytes_per_s / device.peak_bytes_per_s;
  }
  if (!rates.flops_per_s || device.clock_mhz <= 0) return rates;
  const auto unit = device.flops_per_sm_clock.find(unit_in_use(row));
  if (unit == device.flops_per_sm_clock.end()) return rates;
  const double peak = 1e6 * highest_clock_mhz(point, device) * device.sm_count * unit->second;
  rates.share_of_flops_peak = *rates.flops_per_s / peak;
  rates.unit = unit->first;
  return rates;
}

std::optional<stats::Summary> time_of(const Point& point, const Row& row, const Timer& timer) {
  if (!is_timed(row)) return {};
  stats::Summary summary = stats::summarise(row.samples_ns, point.error_rate);
  summary.median = summary.median.widened_to(timer.min_width_ns() / 2);
  return summary;
}

std::optional<RunnerUp> runner_up_of(const Point& point, const Judgement& judgement,
                                     const Timer& timer) {
  const Index next = fastest_of(point, [&](const Row& row) {
    return can_be_best(row) && !judgement.rows[&row - point.rows.data()].best;
  });
  if (!next) return {};
  return RunnerUp{*next, contrast_of(point, *judgement.fastest, *next, timer)};
}

std::size_t outliers_of(const Row& row, double median_ns, const Timer& timer) {
  const double far_ns = std::max({median_ns / 2, jitter_ns, 4 * timer.tick_ns});
  const std::size_t count = std::ranges::count_if(
      row.samples_ns, [&](double ns) { return std::abs(ns - median_ns) > far_ns; });
  const auto rounds = static_cast<double>(row.samples_ns.size());
  return count > 1 && static_cast<double>(count) > outlier_share * rounds ? count : 0;
}

bool clock_moved(const std::vector<double>& clocks_mhz) {
  if (clocks_mhz.empty()) return false;
  const auto [low, high] = std::ranges::minmax(clocks_mhz);
  return high - low > clock_tolerance * high;
}

// Collects the rows that the next rounds must include.
class RowsToSample {
 public:
  explicit RowsToSample(const Point& point)
      : present_(point.rows.size()), needed_(point.rows.size()) {
    std::size_t rounds = 0;
    for (const Row& row : point.rows) {
      if (row.status == Status::ok) rounds = std::max(rounds, row.samples_ns.size());
    }
    for (std::size_t i = 0; i < present_.size(); ++i) {
      present_[i] = point.rows[i].status == Status::ok && point.rows[i].samples_ns.size() == rounds;
    }
  }

  // More rounds cannot settle a comparison with a row that has left.
  bool add(std::size_t a, std::size_t b) {
    if (!present_[a] || !present_[b]) return false;
    needed_[a] = needed_[b] = true;
    return true;
  }

  std::vector<bool> rows() const {
    const bool few =
        static_cast<std::size_t>(std::ranges::count(present_, true)) <= max_kept_together;
    return few && std::ranges::count(needed_, true) > 0 ? present_ : needed_;
  }

 private:
  std::vector<bool> present_;
  std::vector<bool> needed_;
};

// While a tie for the best is unsettled, any tied row may become the fastest, so all of them stay.
void add_contenders(const Point& point, const Timer& timer, RowsToSample& to_sample) {
  const Index fastest = fastest_of(point, can_be_best);
  std::vector<std::size_t> tied;
  bool open = false;
  for (std::size_t i = 0; i < point.rows.size(); ++i) {
    if (i == fastest || !can_be_best(point.rows[i])) continue;
    const stats::Contrast contrast = contrast_of(point, i, *fastest, timer);
    if (contrast.needs_more_samples()) {
      open |= to_sample.add(i, *fastest);
    } else if (contrast.verdict != Verdict::slower) {
      tied.push_back(i);
    }
  }
  if (!open) return;
  for (const std::size_t i : tied) to_sample.add(i, *fastest);
}

}  // namespace

std::string code_key(const Row& row) {
  std::string fallback = row.has_unknown_code ? "" : row.host_code;
  std::string key;
  for (const KernelInfo& kernel : row.kernels) {
    if (!kernel.code || kernel.code->hash.empty()) return fallback;
    key += fmt::format("{} {} {} ", kernel.code->hash, kernel.code->registers,
                       kernel.code->shared_bytes);
  }
  return key.empty() ? fallback : key;
}

std::string run_key(const Row& row) {
  if (row.has_unknown_code) return {};
  std::string key = row.host_code.empty() ? code_key(row) : row.host_code;
  if (key.empty()) return key;
  for (const KernelInfo& kernel : row.kernels) {
    if (row.host_code.empty())
      key += fmt::format(" {} {}", to_string(kernel.launch), kernel.arguments);
  }
  return key.append(name_of(row.cache));
}

stats::Contrast unless_identical(stats::Contrast contrast, const Row& a, const Row& b) {
  if (const std::string key = run_key(a); key.empty() || key != run_key(b)) return contrast;
  contrast.verdict = Verdict::same;
  contrast.identical = contrast.no_slower = true;
  return contrast;
}

// Earlier releases saved a row as checked although the reference had failed.
std::string_view check_of(const Point& point, const Row& row) {
  if (row.status != Status::ok) return "";
  if (!row.checked) return "none";
  return row.weak.empty() && !point.reference_failed ? "passed" : "weak";
}

bool is_timed(const Row& row) {
  return row.status == Status::ok && !row.samples_ns.empty() &&
         std::ranges::all_of(row.samples_ns, [](double ns) { return std::isfinite(ns); });
}

Judgement judge(const Point& point, const DeviceInfo& device, const Timer& timer) {
  Judgement judgement{.rows = std::vector<RowJudgement>(point.rows.size()),
                      .claims = std::vector<ClaimJudgement>(point.claims.size())};
  const bool shows_errors = errors_differ(point);
  for (std::size_t i = 0; i < point.rows.size(); ++i) {
    judgement.rows[i].time_ns = time_of(point, point.rows[i], timer);
    judgement.rows[i].shows_error = shows_errors;
  }
  if (!device.traits.reports_gpu_time) return judgement;

  const std::vector<Index> baselines = baselines_of(point);
  const Index fastest = judgement.fastest = fastest_of(point, can_be_best);
  for (std::size_t i = 0; i < point.rows.size(); ++i) {
    const Row& row = point.rows[i];
    RowJudgement& judged = judgement.rows[i];
    if (!judged.time_ns || !is_comparable(row)) continue;
    judged.ranked = true;
    judged.is_baseline = baselines[i] == i;
    if (baselines[i] && !judged.is_baseline) {
      judged.baseline = baselines[i];
      judged.contrast = contrast_of(point, i, *baselines[i], timer);
    }
    judged.best = can_be_best(row) && is_tied(point, i, *fastest, timer);
    const double median_ns = judged.time_ns->median.value;
    judged.rates = rates_of(point, row, median_ns, device);
    judged.doubts = {
        .at_launch_floor = !row.runs_overlap &&
                           median_ns < 2 * timer.launch_floor_ns.value_or(usual_launch_floor_ns),
        .above_peak =
            device.peak_bytes_per_s > 0 && judged.rates.bytes_per_s > device.peak_bytes_per_s,
        .above_flops_peak = judged.rates.share_of_flops_peak > 1,
        .outliers = outliers_of(row, median_ns, timer)};
  }
  for (std::size_t i = 0; i < point.claims.size(); ++i) {
    judgement.claims[i] = judge_claim(point.claims[i], point, timer);
  }
  judge_energy(point, judgement);
  const auto is_slower = [&](std::size_t a, std::size_t b) { return !is_tied(point, a, b, timer); };
  if (const Index accurate = shows_errors ? weigh_accuracy(point, is_slower, judgement) : Index())
    judgement.most_accurate = {*accurate, contrast_of(point, *fastest, *accurate, timer)};
  judgement.runner_up = runner_up_of(point, judgement, timer);
  judgement.clock_moved = clock_moved(point.clocks_mhz);
  return judgement;
}

RowJudgement judge_screened_row(const Point& point, const Row& row, const DeviceInfo& device,
                                const Timer& timer) {
  constexpr double drift_between_batches = 0.05;
  RowJudgement judged{.time_ns = time_of(point, row, timer)};
  if (!is_comparable(row) || !device.traits.reports_gpu_time) return judged;
  judged.ranked = true;
  judged.rates = rates_of(point, row, judged.time_ns->median.value, device);
  const Row* baseline = point.row_named(point.baseline);
  // Screening rests the GPU, so its times do not compare with those at the power limit.
  const auto is_sustained = [](const Row& each) { return each.sustained_clock_mhz.has_value(); };
  if (baseline == nullptr || !is_comparable(*baseline) ||
      std::ranges::any_of(point.rows, is_sustained) ||
      (row.screening && row.screening->direct) == point.direct.empty())
    return judged;
  stats::Criteria criteria = criteria_of(point, timer);
  criteria.margin = std::max(criteria.margin, drift_between_batches);
  const std::size_t enough = std::min(baseline->samples_ns.size(), stats::looks.front());
  judged.contrast =
      stats::contrast_unpaired({baseline->samples_ns.data(), enough}, row.samples_ns, criteria);
  return judged;
}

std::vector<bool> rows_to_sample(const Point& point, const Timer& timer) {
  const stats::Criteria criteria = criteria_of(point, timer);
  const std::vector<Index> baselines = baselines_of(point);
  RowsToSample to_sample(point);
  std::size_t rounds = 0;
  for (std::size_t i = 0; i < point.rows.size(); ++i) {  // first, the open verdicts of `--against`
    const Row& row = point.rows[i];
    rounds = std::max(rounds, row.samples_ns.size());
    if (row.baseline.empty() || !baselines[i] || !is_timed(row)) continue;
    const stats::Contrast contrast = contrast_of(point, i, *baselines[i], timer);
    if (!contrast.no_slower && contrast.verdict != Verdict::slower) to_sample.add(i, *baselines[i]);
  }
  if (rounds >= stats::looks.back()) return to_sample.rows();
  for (std::size_t i = 0; i < point.rows.size(); ++i) {
    const Row& row = point.rows[i];
    if (row.samples_ns.empty()) to_sample.add(i, i);
    if (!is_timed(row)) continue;
    const stats::Estimate time_ns = stats::estimate_median(row.samples_ns, criteria.error_rate);
    if (time_ns.high - time_ns.low > 2 * criteria.margin_ns(time_ns.value)) to_sample.add(i, i);
    if (baselines[i] && contrast_of(point, i, *baselines[i], timer).needs_more_samples()) {
      to_sample.add(i, *baselines[i]);
    }
  }
  for (const Claim& claim : point.claims) {
    const ClaimJudgement judged = judge_claim(claim, point, timer);
    if (judged.outcome == ClaimOutcome::unsettled && !judged.contrast.at_resolution) {
      to_sample.add(judged.variant, judged.than);
    }
  }
  add_contenders(point, timer, to_sample);
  return to_sample.rows();
}

}  // namespace gpuexp::results
