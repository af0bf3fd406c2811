#include "measure/timing/sampler.h"

#include <algorithm>
#include <chrono>
#include <random>

#include "core_types/to_string.h"
#include "results/heats.h"
#include "results/judge.h"
#include "stats/verdict.h"

namespace gpuexp::measure {
namespace {

// A batch is short, so that a hang is noticed soon after its timeout.
constexpr double longest_batch_s = 0.2;

class Sampler {
 public:
  Sampler(Runner& runner, ActiveVariants& field, bool singly, results::Point& record)
      : runner_(runner),
        field_(field),
        singly_(singly),
        record_(record),
        sampling_(runner.task().sampling),
        random_(sampling_.seed ^ std::hash<std::string>()(to_string(record.params))) {
    empty_.bracket = runner.device().record({}, {});
    in_rounds_.push_back(&empty_);
    for (auto& [row, runnable] : field) {
      if (!record.heats || record.rows[row].entry) in_rounds_.push_back(&runnable);
    }
  }

  void run() {
    if (record_.heats && !sampling_.repetitions) return run_heat();
    run_rounds(sampling_.warmup);
    raw_ns_.clear();
    blank_ns_.clear();
    note_clock();
    if (sampling_.repetitions) {
      record_.error_rate = stats::error_rate;
      run_rounds(*sampling_.repetitions);
      publish();
    } else {
      const bool is_gate = std::ranges::any_of(record_.rows, &results::Row::from_revision);
      run_until_settled(is_gate ? std::span<const std::size_t>(stats::gate_looks) : stats::looks);
    }
  }

 private:
  // The first check has warmed each member up. Noise only adds time, so its best run speaks for it.
  void run_heat() {
    struct Cut {
      std::size_t rounds;
      double times_the_best;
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
      publish();
      double best_ns = sampling_.best_ns.value_or(INFINITY);
      const bool any_is_sure = std::ranges::any_of(record_.rows, results::can_be_best);
      for (const results::Row& row : record_.rows) {
        if (any_is_sure ? results::can_be_best(row) : results::is_timed(row))
          best_ns = std::min(best_ns, stats::median(row.samples_ns));
      }
      std::erase_if(in_rounds_, [&](const Runnable* runnable) {
        if (runnable == &empty_) return false;
        results::Row& row = record_.rows[runnable->owner];
        const bool is_hopeless = std::ranges::min(row.samples_ns) >
                                 cut.times_the_best * std::max(best_ns, 1.0) + slack_ns;
        row.entry->dropped =
            is_hopeless && row.name != record_.baseline;  // which gives the answers
        return is_hopeless;
      });
    }
    std::erase_if(field_,
                  [&](const auto& each) { return results::was_dropped(record_.rows[each.first]); });
  }

  void run_until_settled(std::span<const std::size_t> looks) {
    record_.error_rate = stats::error_rate / static_cast<double>(looks.size());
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
      publish();
      if (target < look) return;
      const std::vector<bool> wanted = results::rows_to_sample(record_, runner_.device().timer());
      std::erase_if(in_rounds_,
                    [&](const Runnable* c) { return c != &empty_ && !wanted[c->owner]; });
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
        batch_s += runnable->run_s + runner_.restoring_s(*runnable);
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
    // Evicting is most of a small kernel's sample, and the empty bracket leaves the cache as it is.
    const Runnable* previous = nullptr;
    for (Runnable* runnable : batch) {
      runner_.stage(*runnable, /*after_empty=*/std::exchange(previous, runnable) == &empty_);
      runnable->bracket->enqueue();
      if (runnable->blank) runnable->blank->enqueue();
    }
    const std::vector<double> times_ns = runner_.device().collect_ns();
    auto time_ns = times_ns.begin();
    for (const Runnable* runnable : batch) {
      raw_ns_[runnable->owner].push_back(*time_ns++);
      if (runnable->blank) blank_ns_[runnable->owner].push_back(*time_ns++);
    }
    if (singly_) {
      runner_.refuse_stray_writes(batch.front()->owner);
      batch.front()->changes.merge(runner_.workspace().find_changes());
    }
    runner_.announce_idle();
  }

  // Takes the median of the empty bracket, or of a loop's blank one, off every sample.
  void publish() {
    note_clock();
    for (const auto& [row, runnable] : field_) {
      if (!raw_ns_.contains(runnable.owner)) continue;
      std::vector<double> blank_ns =
          runnable.blank ? blank_ns_[runnable.owner] : raw_ns_[empty_.owner];
      const auto median = blank_ns.begin() + std::ssize(blank_ns) / 2;
      std::ranges::nth_element(blank_ns, median);
      std::vector<double>& samples_ns = record_.rows[row].samples_ns = raw_ns_[runnable.owner];
      for (double& sample : samples_ns) sample = std::round((sample - *median) / runnable.runs);
    }
  }

  void note_clock() {
    if (const auto mhz = runner_.device().clock_mhz())
      record_.clocks_mhz.push_back(std::round(*mhz));
  }

  Runner& runner_;
  ActiveVariants& field_;
  bool singly_;
  results::Point& record_;
  const Sampling& sampling_;
  std::mt19937_64 random_;
  Runnable empty_;
  std::vector<Runnable*> in_rounds_;
  std::map<Owner, std::vector<double>> raw_ns_;
  std::map<Owner, std::vector<double>> blank_ns_;
};

}  // namespace

void sample(Runner& runner, ActiveVariants& field, bool singly, results::Point& record) {
  if (!field.empty()) Sampler(runner, field, singly, record).run();
}

}  // namespace gpuexp::measure
