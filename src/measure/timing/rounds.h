// A way to take samples. Each round times every variant once, in a fresh order, so that drift hits
// all alike. sampler.cpp decides how many rounds there are.
#pragma once

#include <random>
#include <span>

#include "measure/runner.h"

namespace gpuexp::measure {

class Rounds {
 public:
  virtual ~Rounds() = default;

  virtual void warm_up(std::span<Runnable* const> variants) = 0;
  virtual void run(std::span<Runnable* const> variants, std::size_t count) = 0;

  // Returns the time of one run in each round so far.
  virtual std::vector<double> samples_ns(const Runnable& variant) = 0;

  // Returns how many of those samples may include other processes' time.
  virtual std::size_t time_sliced(const Runnable& variant) = 0;
};

// Noise in the overhead can exceed a very short time, which then reads 0.
inline double time_of_one_run_ns(double graph_ns, double overhead_ns, int runs) {
  return std::max(0.0, std::round((graph_ns - overhead_ns) / runs));
}

}  // namespace gpuexp::measure
