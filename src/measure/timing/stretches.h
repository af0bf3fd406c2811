// Times a variant as a program's own long loop would run it. A sample is the mean over a stretch
// in which only that variant runs, after the clock has settled to its load.
#pragma once

#include "measure/timing/conditions.h"
#include "measure/timing/rounds.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

class Stretches final : public Rounds {
 public:
  Stretches(Runner& runner, std::mt19937_64& random, bool meters_energy);

  // Runs the variant's loop from rest, and returns whether that makes the clock fall. A quick probe
  // may miss a load that is barely over the limit.
  enum class Probe { quick, thorough };
  bool reaches_power_limit(Runnable& variant, Probe probe);

  // The variants must all reach the power limit, or none of them.
  void warm_up(std::span<Runnable* const> variants) override;
  void run(std::span<Runnable* const> variants, std::size_t count) override;
  std::vector<double> samples_ns(const Runnable& variant) override;
  std::size_t time_sliced(const Runnable& variant) override;

  double clock_mhz(const Runnable& variant) const;
  results::Energy energy(const Runnable& variant) const;

 private:
  struct Loop {
    TimedRuns own;  // the loop of a variant whose cache mode is another
    bool is_at_limit = false;
    std::vector<double> samples_ns;
    std::vector<double> clocks_mhz;
    std::size_t time_sliced = 0;
    results::Energy energy;
  };

  const TimedRuns& stage(Runnable& variant);
  double run_for(const Runnable& variant, const TimedRuns& loop, double seconds);
  void run_stretch(Runnable& variant);

  Runner& runner_;
  std::mt19937_64& random_;
  bool meters_energy_;
  Conditions conditions_{runner_.device()};
  Runnable empty_;
  std::map<const Runnable*, Loop> loops_;
  double settling_s_ = 0;
  double measured_s_ = 0;
  bool was_throttled_ = false;
  std::vector<double> clocks_mhz_;  // during the last `run_for`
};

}  // namespace gpuexp::measure
