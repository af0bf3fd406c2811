#include "measure/sampler.h"

#include <algorithm>
#include <chrono>
#include <random>

#include "results/judge.h"
#include "stats/verdict.h"

namespace gpuexp::measure {
namespace {

// A batch is short, so that a hang is noticed soon after its timeout.
constexpr double longest_batch_s = 0.2;

class Sampler {
 public:
  Sampler(Bench& bench, Field& field, bool singly, results::Point& record)
      : bench_(bench),
        field_(field),
        singly_(singly),
        record_(record),
        sampling_(bench.point().sampling),
        random_(sampling_.seed ^ (record.index << 32)) {
    empty_.bracket = bench.device().record({});
    entrants_.push_back(&empty_);
    for (auto& [row, contender] : field) entrants_.push_back(&contender);
  }

  void run() {
    run_rounds(sampling_.warmup);
    raw_ns_.clear();
    note_clock();
    if (sampling_.repetitions) {
      record_.error_rate = stats::error_rate;
      run_rounds(*sampling_.repetitions);
      publish();
    } else {
      record_.error_rate = stats::error_rate / stats::looks.size();
      run_until_settled();
    }
  }

 private:
  void run_until_settled() {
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
    for (const std::size_t look : stats::looks) {
      const double affordable = rounds * sampling_.budget_s / spent_s();
      const auto target = static_cast<std::size_t>(std::clamp<double>(affordable, rounds, look));
      run_up_to(target);
      publish();
      if (target < look) return;
      const std::vector<bool> wanted = results::rows_to_sample(record_, bench_.device().timer());
      std::erase_if(entrants_,
                    [&](const Contender* c) { return c != &empty_ && !wanted[c->actor]; });
      if (entrants_.size() == 1) return;
    }
  }

  void run_rounds(std::size_t count) {
    std::vector<Contender*> batch;
    double batch_s = 0;
    for (std::size_t round = 0; round < count; ++round) {
      std::ranges::shuffle(entrants_, random_);
      for (Contender* contender : entrants_) {
        batch.push_back(contender);
        batch_s += contender->run_s + bench_.restoring_s(*contender);
        if (singly_ || batch_s > longest_batch_s || batch.size() == device::Device::max_brackets) {
          run_batch(std::exchange(batch, {}), std::exchange(batch_s, 0));
        }
      }
    }
    if (!batch.empty()) run_batch(batch, batch_s);
  }

  void run_batch(const std::vector<Contender*>& batch, double expected_s) {
    // Evicting takes time too, and a busy GPU takes longer over all of it.
    const double allowance_s = singly_ ? 0 : 1 + 4 * expected_s;
    bench_.announce(singly_ ? batch.front()->actor : several_variants, allowance_s);
    // Evicting is most of a small kernel's sample, and the empty bracket leaves the cache as it is.
    const Contender* previous = nullptr;
    for (Contender* contender : batch) {
      std::exchange(previous, contender) == &empty_ ? bench_.stage_after_empty(*contender)
                                                    : bench_.stage(*contender);
      contender->bracket->enqueue();
    }
    const std::vector<double> times_ns = bench_.device().collect_ns();
    for (std::size_t i = 0; i < batch.size(); ++i) raw_ns_[batch[i]->actor].push_back(times_ns[i]);
    if (singly_) {
      bench_.refuse_stray_writes(batch.front()->actor);
      batch.front()->changes.merge(bench_.workspace().find_changes());
    }
    bench_.announce_idle();
  }

  // Takes the empty bracket's median off every sample.
  void publish() {
    note_clock();
    std::vector<double> empty_ns = raw_ns_[empty_.actor];
    const auto median = empty_ns.begin() + std::ssize(empty_ns) / 2;
    std::ranges::nth_element(empty_ns, median);
    for (const auto& [row, contender] : field_) {
      std::vector<double>& samples_ns = record_.rows[row].samples_ns = raw_ns_[contender.actor];
      for (double& sample : samples_ns) sample -= *median;
    }
  }

  void note_clock() {
    if (const auto mhz = bench_.device().clock_mhz())
      record_.clocks_mhz.push_back(std::round(*mhz));
  }

  Bench& bench_;
  Field& field_;
  bool singly_;
  results::Point& record_;
  const plan::Sampling& sampling_;
  std::mt19937_64 random_;
  Contender empty_;
  std::vector<Contender*> entrants_;
  std::map<Actor, std::vector<double>> raw_ns_;
};

}  // namespace

void sample(Bench& bench, Field& field, bool singly, results::Point& record) {
  if (!field.empty()) Sampler(bench, field, singly, record).run();
}

}  // namespace gpuexp::measure
