#include "measure/timing/sampler.h"

#include <algorithm>
#include <chrono>
#include <random>

#include "core_types/to_string.h"
#include "results/judge.h"
#include "stats/verdict.h"

namespace gpuexp::measure {
namespace {

// A batch is short, so that a hang is noticed soon after its timeout.
constexpr double longest_batch_s = 0.2;

class Sampler {
 public:
  Sampler(Runner& runner, ActiveVariants& active, TrialReport& report)
      : runner_(runner),
        active_(active),
        report_(report),
        singly_(find_crash(report.evidence, several_variants) != nullptr),
        point_(result_of(runner.task(), report)),
        sampling_(runner.task().sampling),
        random_(sampling_.seed ^ std::hash<std::string>()(to_string(point_.params))) {
    runner.capture_empty(empty_);
    in_rounds_.push_back(&empty_);
    for (auto& [i, runnable] : active) {
      if (runner.task().variants[i].is_timed) in_rounds_.push_back(&runnable);
    }
  }

  void run() {
    if (sampling_.mode != Sampling::Mode::eliminating) warm_up();
    switch (sampling_.mode) {
      case Sampling::Mode::eliminating:
        run_and_eliminate();
        break;
      case Sampling::Mode::fixed:
        report_.error_rate = stats::error_rate;
        run_rounds(sampling_.repetitions);
        update_samples();
        break;
      case Sampling::Mode::adaptive:
        run_until_settled(sampling_.is_regression_gate
                              ? std::span<const std::size_t>(stats::regression_looks)
                              : stats::looks);
    }
    for (std::size_t i = 0; i < point_.rows.size(); ++i)
      report_.variants[i].samples_ns = std::move(point_.rows[i].samples_ns);
    std::erase_if(active_, [&](const auto& each) { return report_.variants[each.first].dropped; });
  }

 private:
  void warm_up() {
    run_rounds(sampling_.warmup);
    raw_ns_.clear();
    overhead_ns_.clear();
    note_clock();
  }

  // The first check has warmed each variant up. Noise only adds time, so a variant is judged by its
  // fastest run.
  void run_and_eliminate() {
    struct Cut {
      std::size_t rounds;
      double max_slowdown;  // against the best variant
    };
    constexpr std::array cuts{Cut{1, 10}, Cut{2, 1.5}, Cut{5, 1.2},
                              Cut{stats::min_rounds, INFINITY}};
    const double slack_ns = 4 * runner_.device().timer().tick_ns;
    const auto start = std::chrono::steady_clock::now();
    std::size_t rounds = 0;
    for (const Cut& cut : cuts) {
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
      if (in_rounds_.size() == 1 || (rounds > 1 && spent.count() > sampling_.budget_s)) break;
      run_rounds(cut.rounds - std::exchange(rounds, cut.rounds));
      update_samples();
      double best_ns = sampling_.best_ns.value_or(INFINITY);
      const bool any_is_checked = std::ranges::any_of(point_.rows, results::can_be_best);
      for (const results::Row& row : point_.rows) {
        if (any_is_checked ? results::can_be_best(row) : results::is_timed(row))
          best_ns = std::min(best_ns, stats::median(row.samples_ns));
      }
      std::erase_if(in_rounds_, [&](const Runnable* runnable) {
        if (runnable == &empty_) return false;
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
      run_rounds(target - rounds);
      rounds = target;
    };
    run_up_to(stats::min_rounds);
    for (const std::size_t look : looks) {
      const double affordable = rounds * sampling_.budget_s / spent_s();
      const auto target = static_cast<std::size_t>(std::clamp<double>(affordable, rounds, look));
      run_up_to(target);
      update_samples();
      if (target < look) return;
      const std::vector<bool> wanted = results::rows_to_sample(point_, runner_.device().timer());
      std::erase_if(in_rounds_,
                    [&](const Runnable* c) { return c != &empty_ && !wanted[c->owner.variant]; });
      if (in_rounds_.size() == 1) return;
    }
  }

  void run_rounds(std::size_t count) {
    std::vector<Runnable*> batch;
    double batch_s = 0;
    for (std::size_t round = 0; round < count; ++round) {
      std::ranges::shuffle(in_rounds_, random_);
      for (Runnable* runnable : in_rounds_) {
        batch.push_back(runnable);
        batch_s += runnable->graph_s + runner_.restoring_s(*runnable);
        if (singly_ || batch_s > longest_batch_s ||
            2 * batch.size() == backend::Device::max_queued_graphs) {
          run_batch(std::exchange(batch, {}), std::exchange(batch_s, 0));
        }
      }
    }
    if (!batch.empty()) run_batch(batch, batch_s);
  }

  void run_batch(const std::vector<Runnable*>& batch, double expected_s) {
    // Evicting takes time too, and a busy GPU takes longer over all of it.
    const double allowance_s = singly_ ? 0 : 1 + 4 * expected_s;
    runner_.announce(singly_ ? batch.front()->owner : several_variants, allowance_s);
    // Evicting is most of a small kernel's sample, and the empty graph leaves the cache as it is.
    const Runnable* previous = nullptr;
    for (Runnable* runnable : batch) {
      runner_.stage(*runnable, /*after_empty=*/std::exchange(previous, runnable) == &empty_);
      runnable->graph->enqueue();
      if (runnable->overhead_graph) runnable->overhead_graph->enqueue();
    }
    const std::vector<double> times_ns = runner_.device().collect_ns();
    auto time_ns = times_ns.begin();
    for (const Runnable* runnable : batch) {
      raw_ns_[runnable].push_back(*time_ns++);
      if (runnable->overhead_graph) overhead_ns_[runnable].push_back(*time_ns++);
    }
    if (singly_) {
      runner_.check_guard_zones(batch.front()->owner);
      batch.front()->changes.merge(runner_.workspace().find_changes());
    }
    runner_.announce_idle();
  }

  // Takes the median time of the empty graph, or of a loop's overhead graph, off every sample.
  void update_samples() {
    note_clock();
    for (const auto& [i, runnable] : active_) {
      if (!raw_ns_.contains(&runnable)) continue;
      std::vector<double> overhead_ns =
          runnable.overhead_graph ? overhead_ns_[&runnable] : raw_ns_[&empty_];
      const auto median = overhead_ns.begin() + std::ssize(overhead_ns) / 2;
      std::ranges::nth_element(overhead_ns, median);
      std::vector<double>& samples_ns = point_.rows[i].samples_ns = raw_ns_[&runnable];
      for (double& sample : samples_ns) sample = std::round((sample - *median) / runnable.runs);
    }
  }

  void note_clock() {
    if (const auto mhz = runner_.device().clock_mhz())
      report_.clocks_mhz.push_back(std::round(*mhz));
  }

  Runner& runner_;
  ActiveVariants& active_;
  TrialReport& report_;
  bool singly_;
  results::Point point_;  // the result so far, which the stopping rules judge
  const Sampling& sampling_;
  std::mt19937_64 random_;
  Runnable empty_;
  std::vector<Runnable*> in_rounds_;
  std::map<const Runnable*, std::vector<double>> raw_ns_;
  std::map<const Runnable*, std::vector<double>> overhead_ns_;
};

}  // namespace

void sample(Runner& runner, ActiveVariants& active, TrialReport& report) {
  const auto is_timed = [&](const auto& each) {
    return runner.task().variants[each.first].is_timed;
  };
  if (std::ranges::any_of(active, is_timed)) Sampler(runner, active, report).run();
}

}  // namespace gpuexp::measure
