#include "measure/timing/sampler.h"

#include <algorithm>
#include <chrono>

#include "results/judge.h"
#include "stats/verdict.h"

namespace gpuexp::measure {
namespace {

class Sampler {
 public:
  Sampler(Runner& runner, const Sampling& sampling, Rounds& rounds, std::vector<Runnable*> variants,
          TrialReport& report)
      : timer_(runner.device().timer()),
        sampling_(sampling),
        rounds_(rounds),
        in_rounds_(std::move(variants)),
        report_(report),
        point_(result_of(runner.task(), report)) {
    for (results::Row& row : point_.rows) row.samples_ns.clear();
  }

  void run() {
    if (sampling_.mode != Sampling::Mode::eliminating) rounds_.warm_up(in_rounds_);
    switch (sampling_.mode) {
      case Sampling::Mode::eliminating:
        run_and_eliminate();
        break;
      case Sampling::Mode::fixed:
        report_.error_rate = stats::error_rate;
        rounds_.run(in_rounds_, sampling_.repetitions);
        break;
      case Sampling::Mode::adaptive:
        run_until_settled(sampling_.is_regression_gate
                              ? std::span<const std::size_t>(stats::regression_looks)
                              : stats::looks);
    }
  }

 private:
  // The first check has warmed each variant up. Noise only adds time, so a variant is judged by its
  // fastest run.
  void run_and_eliminate() {
    struct Cut {
      std::size_t rounds;
      double max_slowdown;  // against the best variant
    };
    constexpr std::array cuts{Cut{1, 10}, Cut{2, 1.5}, Cut{5, 1.2},
                              Cut{stats::min_rounds, INFINITY}};
    const double slack_ns = 4 * timer_.tick_ns;
    const auto start = std::chrono::steady_clock::now();
    std::size_t rounds = 0;
    for (const Cut& cut : cuts) {
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
      if (in_rounds_.empty() || (rounds > 1 && spent.count() > sampling_.budget_s)) break;
      rounds_.run(in_rounds_, cut.rounds - std::exchange(rounds, cut.rounds));
      update_samples();
      double best_ns = sampling_.best_ns.value_or(INFINITY);
      const bool any_is_checked = std::ranges::any_of(point_.rows, results::can_be_best);
      for (const results::Row& row : point_.rows) {
        if (any_is_checked ? results::can_be_best(row) : results::is_timed(row))
          best_ns = std::min(best_ns, stats::median(row.samples_ns));
      }
      std::erase_if(in_rounds_, [&](const Runnable* runnable) {
        const results::Row& row = point_.rows[runnable->owner.variant];
        const bool is_too_slow =
            std::ranges::min(row.samples_ns) > cut.max_slowdown * std::max(best_ns, 1.0) + slack_ns;
        // The baseline stays for the later checks, in which it gives the answers.
        report_.variants[runnable->owner.variant].dropped =
            is_too_slow && row.name != point_.baseline;
        return is_too_slow;
      });
    }
  }

  void run_until_settled(std::span<const std::size_t> looks) {
    report_.error_rate = point_.error_rate = stats::error_rate / static_cast<double>(looks.size());
    const auto start = std::chrono::steady_clock::now();
    const auto spent_s = [&] {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    std::size_t rounds = 0;
    const auto run_up_to = [&](std::size_t target) {
      rounds_.run(in_rounds_, target - rounds);
      rounds = target;
    };
    run_up_to(stats::rounds_for_an_interval(point_.error_rate));
    for (const std::size_t look : looks) {
      const double affordable = rounds * sampling_.budget_s / spent_s();
      const auto target = static_cast<std::size_t>(std::clamp<double>(affordable, rounds, look));
      run_up_to(target);
      update_samples();
      if (target < look) return;
      const std::vector<bool> wanted = results::rows_to_sample(point_, timer_);
      std::erase_if(in_rounds_, [&](const Runnable* each) { return !wanted[each->owner.variant]; });
      if (in_rounds_.empty()) return;
    }
  }

  void update_samples() {
    for (const Runnable* variant : in_rounds_)
      point_.rows[variant->owner.variant].samples_ns = rounds_.samples_ns(*variant);
  }

  Timer timer_;
  const Sampling& sampling_;
  Rounds& rounds_;
  std::vector<Runnable*> in_rounds_;
  TrialReport& report_;
  results::Point point_;  // the result so far, which the stopping rules judge
};

}  // namespace

void sample(Runner& runner, const Sampling& sampling, Rounds& rounds,
            std::vector<Runnable*> variants, TrialReport& report) {
  if (!variants.empty()) Sampler(runner, sampling, rounds, std::move(variants), report).run();
}

}  // namespace gpuexp::measure
