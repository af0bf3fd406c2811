// Times each sample on a GPU that is at its full clock.
//
// Samples are queued in batches, and the clock is read after each. If it has fallen, the batch is
// taken again, and from then on the GPU rests before each sample.
//
// After a crash in a batch, each sample is waited for and its guard zones are checked instead,
// which is slower but shows the culprit.
#pragma once

#include "measure/timing/conditions.h"
#include "measure/timing/rounds.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

class RestedRounds final : public Rounds {
 public:
  // The report gets the clocks, and whether rests were needed.
  RestedRounds(Runner& runner, std::mt19937_64& random, TrialReport& report);

  void warm_up(std::span<Runnable* const> variants) override;
  void run(std::span<Runnable* const> variants, std::size_t count) override;
  std::vector<double> samples_ns(const Runnable& variant) override;
  std::size_t time_sliced(const Runnable& variant) override { return taken_[&variant].time_sliced; }

 private:
  struct Taken {
    std::vector<double> graph_ns;
    std::vector<double> overhead_ns;
    std::size_t time_sliced = 0;
  };

  // Takes samples of the first few, and returns of how many.
  std::size_t run_batch(std::span<Runnable* const> queue);
  std::vector<double> time(std::span<Runnable* const> batch, double expected_s);

  Runner& runner_;
  std::mt19937_64& random_;
  TrialReport& report_;
  Conditions conditions_{runner_.device()};
  bool looks_for_crash_;
  Runnable empty_;
  std::map<const Runnable*, Taken> taken_;
  double last_batch_s_ = 0;
  std::optional<double> clock_mhz_;  // before the last batch
};

}  // namespace gpuexp::measure
