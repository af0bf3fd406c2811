#include "report/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core_types/counters.h"
#include "report/differences.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "results/launches.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Row;
using Figure = std::optional<double>;

constexpr double near_peak = 0.8;
constexpr std::size_t max_lines = 3;

Figure total(const Row& row, std::initializer_list<const char*> metrics) {
  double sum = 0;
  for (const char* metric : metrics) {
    const Figure value = counter(row, metric);
    if (!value) return {};
    sum += *value;
  }
  return sum;
}

double count_of(const Dim3& size) {
  return static_cast<double>(size[0]) * static_cast<double>(size[1]) * static_cast<double>(size[2]);
}

// Gathers how `row` differs from `base`.
class Facts {
 public:
  Facts(const Row& row, const Row& base)
      : row_(row), base_(base), facts_(differences_in_code(row, base)) {
    if (is_removed(row) || is_removed(base)) return;
    add_launches();
    add_occupancy();
    add_conflicts("store", metric::shared_store_conflicts, metric::shared_stores);
    add_conflicts("load", metric::shared_load_conflicts, metric::shared_loads);
    add_sectors("store", metric::store_sectors, metric::store_requests);
    add_sectors("load", metric::load_sectors, metric::load_requests);
    add_totals();
  }

  // Drops the differences that `other` has too.
  void drop_shared_with(const Facts& other) {
    std::erase_if(facts_, [&](const Difference& fact) {
      return contains(other.facts_, fact.text, &Difference::text);
    });
  }

  // Returns the largest differences. `sign` is 1 to keep those that should slow the row, -1 for
  // those that should speed it up, and 0 for both.
  std::vector<std::string> largest(int sign) && {
    std::erase_if(facts_, [&](const Difference& fact) {
      return !fact.stands_out() || (!fact.either_way && sign * (fact.cost_ratio - 1) < 0);
    });
    std::ranges::stable_sort(facts_, std::greater{}, &Difference::size);
    facts_.resize(std::min(facts_.size(), max_lines));
    return collect(facts_, &Difference::text);
  }

 private:
  void add(Difference difference) { facts_.push_back(std::move(difference)); }

  void add_launches() {
    const std::size_t own = results::launches_of(row_);
    const std::size_t other = results::launches_of(base_);
    if (own == 0 || other == 0) return;
    add({cost_ratio(static_cast<double>(own), static_cast<double>(other)),
         fmt::format("{}, against {}", counted(own, "kernel"), other), 0.5});
  }

  // With one block on an SM, a last wave takes as long as a full one, however few its blocks.
  void add_last_wave(const Occupancy& own, const Occupancy& other) {
    const auto cost = [](const Occupancy& of) {
      return of.blocks_per_sm == 1 && of.waves > 1 ? std::ceil(of.waves) / of.waves : 1;
    };
    add({cost(own) / cost(other),
         fmt::format("{:.3g} waves of blocks, against {:.3g}: a last wave leaves SMs idle",
                     own.waves, other.waves)});
  }

  void add_occupancy() {
    if (row_.kernels.empty() || base_.kernels.empty()) return;
    const auto threads = [](const KernelInfo& k) {
      return count_of(k.launch.grid) * count_of(k.launch.block);
    };
    const KernelInfo& own = *std::ranges::max_element(row_.kernels, {}, threads);
    const KernelInfo& other = *std::ranges::max_element(base_.kernels, {}, threads);
    if (!own.occupancy || !other.occupancy) return;
    add_last_wave(*own.occupancy, *other.occupancy);
    const auto filled = [](const KernelInfo& k) {
      return k.occupancy->fraction * std::min(k.occupancy->waves, 1.0);
    };
    const KernelInfo& lower = filled(own) < filled(other) ? own : other;
    if (!(filled(lower) > 0 && filled(lower) <= 0.5)) return;  // 50% hides latency
    if (std::max(filled(own), filled(other)) < 0.05) return;   // neither fills the GPU
    const auto phrase = [&](const KernelInfo& k) {
      std::string share = format_percent(filled(k)) + " occupancy";
      if (&k != &lower) return share;
      if (k.occupancy->waves < 0.9) {  // all blocks are resident, so no per-SM limit applies
        return fmt::format("{} (too few blocks to fill the GPU: {})", share,
                           count_of(k.launch.grid));
      }
      const std::string& limiter = k.occupancy->limiter;
      return fmt::format("{} (limited by {})", share,
                         limiter == "blocks" ? "small blocks" : limiter);
    };
    add({filled(other) / filled(own), phrase(own) + ", against " + phrase(other)});
  }

  void add_conflicts(std::string_view access, const char* conflicts, const char* accesses) {
    const auto per_access = [&](const Row& row) -> Figure {
      const Figure count = counter(row, conflicts);
      const Figure requests_made = counter(row, accesses);
      if (!count || !requests_made) return {};
      return *requests_made > 0 ? std::round(10 * *count / *requests_made) / 10 : 0;
    };
    const Figure own = per_access(row_);
    const Figure other = per_access(base_);
    if (!own || !other) return;
    const Row& worse = *own > *other ? row_ : base_;
    if (*counter(worse, conflicts) < 0.05 * counter(worse, metric::instructions).value_or(0))
      return;
    add({(1 + *own) / (1 + *other), fmt::format("{:g} bank conflict{} per shared {}, against {:g}",
                                                *own, *own == 1 ? "" : "s", access, *other)});
  }

  void add_sectors(std::string_view access, const char* sectors, const char* requests) {
    const auto per_request = [&](const Row& row) {
      const double requests_made = counter(row, requests).value_or(0);
      return requests_made > 0
                 ? std::round(10 * counter(row, sectors).value_or(0) / requests_made) / 10
                 : 0;
    };
    const double own = per_request(row_);
    const double other = per_request(base_);
    if (own == 0 || other == 0) return;
    // Wide accesses also take more sectors per request, but no more in total.
    const double total_ratio = *counter(row_, sectors) / *counter(base_, sectors);
    if (std::max(own, other) < Difference::min_notable * std::min(own, other)) return;
    if ((total_ratio > 1) != (own > other)) return;
    add({total_ratio,
         fmt::format("{:g} sectors per {} request, against {:g}", own, access, other)});
  }

  // A difference under `min_gap` is ignored, since a launch alone can cause it.
  void add_total(std::initializer_list<const char*> metrics, std::string_view what, double min_gap,
                 double weight, std::string (*format)(double)) {
    const Figure own = total(row_, metrics);
    const Figure other = total(base_, metrics);
    if (!own || !other || std::abs(*own - *other) < min_gap) return;
    add({cost_ratio(*own, *other),
         fmt::format("{} {}, against {}", format(*own), what, format(*other)), weight});
  }

  void add_totals() {
    constexpr double mebibyte = 1 << 20;
    add_total({metric::dram_read_bytes, metric::dram_write_bytes}, "of DRAM traffic", mebibyte, 0.9,
              format_bytes);
    add_total({metric::l2_atomic_sectors, metric::l2_reduction_sectors}, "sectors of atomics in L2",
              1000, 0.8, format_count);
    add_total({metric::shared_atomics}, "shared atomics run", 1000, 0.5, format_count);
    add_total({metric::l2_bytes}, "of L2 traffic", mebibyte, 0.4, format_bytes);
    add_total({metric::instructions}, "warp instructions run", 1000, 0.4, format_count);
  }

  const Row& row_;
  const Row& base_;
  std::vector<Difference> facts_;
};

// Returns the causes of one row's lead over another, less those that a third row refutes. A row
// refutes a cause if it differs from one of the two in just that way, and yet has that one's time.
std::vector<std::string> causes(const results::Point& point, const results::Judgement& judgement,
                                std::size_t row, std::size_t base) {
  constexpr std::size_t max_rows_compared = 64;
  const auto log_time = [&](std::size_t i) {
    return std::log(judgement.rows[i].time_ns->median.value);
  };
  const double gap = log_time(row) - log_time(base);
  Facts facts(point.rows[row], point.rows[base]);
  for (std::size_t i = 0; i < std::min(point.rows.size(), max_rows_compared); ++i) {
    if (i == row || i == base || !judgement.rows[i].ranked) continue;
    const auto has_time_of = [&](std::size_t other) {
      return std::abs(log_time(i) - log_time(other)) < 0.1 * std::abs(gap);
    };
    if (has_time_of(base)) facts.drop_shared_with({point.rows[i], point.rows[base]});
    if (has_time_of(row)) facts.drop_shared_with({point.rows[row], point.rows[i]});
  }
  return std::move(facts).largest(gap > 0 ? 1 : -1);
}

// Names the hardware peak that limits both rows, if their times are close. Otherwise returns "".
std::string common_limit(const results::RowJudgement& row, const results::Rates& other) {
  constexpr double close = 0.03;
  if (std::abs(row.contrast->speedup.value - 1) > close) return {};
  const auto at_peak = [](const Figure& share) { return share >= near_peak && share <= 1; };
  const results::Rates& own = row.rates;
  const bool by_flops = own.unit == other.unit && at_peak(own.share_of_flops_peak);
  const auto share =
      by_flops ? &results::Rates::share_of_flops_peak : &results::Rates::share_of_peak;
  if (!at_peak(own.*share) || !at_peak(other.*share)) return {};
  if (std::abs(*(own.*share) - *(other.*share)) > close) return {};
  const std::string limit = by_flops ? own.unit : "memory's";
  const std::string a = format_percent(*(own.*share));
  const std::string b = format_percent(*(other.*share));
  return a == b ? fmt::format("both run at {} of the {} peak", a, limit)
                : fmt::format("both run near the {} peak: {}, against {}", limit, a, b);
}

}  // namespace

std::vector<std::string> evidence(const Row& row, const Row& baseline) {
  return Facts(row, baseline).largest(0);
}

std::vector<std::string> evidence(const results::Point& point, const results::Judgement& judgement,
                                  std::size_t row, std::size_t baseline) {
  const Row& own = point.rows[row];
  const Row& other = point.rows[baseline];
  if (own.samples_ns.empty() && other.samples_ns.empty()) {
    const bool both_ok = own.status == Status::ok && other.status == Status::ok;
    return both_ok ? evidence(own, other) : std::vector<std::string>{};
  }
  const results::RowJudgement& judged = judgement.rows[row];
  if (judged.baseline != baseline) return {};
  const stats::Verdict verdict = judged.contrast->verdict;
  std::vector<std::string> lines;
  if (verdict == stats::Verdict::faster || verdict == stats::Verdict::slower) {
    lines = causes(point, judgement, row, baseline);
  } else if (is_removed(own) && is_removed(other)) {
    lines.emplace_back("neither has a loop or store left in the code");
  }
  if (std::string limit = common_limit(judged, judgement.rows[baseline].rates); !limit.empty()) {
    lines.insert(lines.begin(), std::move(limit));
    lines.resize(std::min(lines.size(), max_lines));
  }
  return lines;
}

std::vector<std::string> evidence_against_runner_up(const results::JudgedPoint& at) {
  const auto& [point, judgement] = at;
  if (!judgement.runner_up || judgement.runner_up->contrast.verdict != stats::Verdict::faster)
    return {};
  const std::size_t best = *judgement.fastest;
  const std::size_t next = judgement.runner_up->row;
  if (judgement.rows[best].baseline == next || judgement.rows[next].baseline == best) return {};
  return causes(*point, judgement, best, next);
}

std::string describe_runner_up(const results::JudgedPoint& at) {
  const auto& [point, judgement] = at;
  return fmt::format("{} is {} than the runner-up, {}", point->rows[*judgement.fastest].name,
                     describe(judgement.runner_up->contrast),
                     point->rows[judgement.runner_up->row].name);
}

}  // namespace gpuexp::report
