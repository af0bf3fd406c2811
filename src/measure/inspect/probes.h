// The host's side of the probes in a variant's instrumented code.
#pragma once

#include <optional>

#include "measure/inspect/counted_run.h"
#include "measure/runner.h"
#include "runtime/gpuexp/inspection.h"

namespace gpuexp::measure {

class Probes {
 public:
  // The steps must outlast it. `run_s` is about the time of the steps without instrumenting.
  Probes(Runner& runner, const Steps& steps, double run_s);

  // Readies the probes for one run: with that seed's delays or, for seed 0, to count.
  void arm(unsigned seed);
  // Reads the counts after that run. The probes do nothing from then on.
  void collect();

  // Describes that run's access outside the buffers, as in "k.cu:12 reads x[1024], outside its 1024
  // elements".
  std::optional<std::string> out_of_bounds_access() const;

  // The next four functions describe a run with seed 0.
  results::Inspection findings() const;
  double buffer_bytes() const;  // the bytes read plus those written, each sector once
  CountedRun counted_run() const;
  bool saw_atomics() const;

 private:
  struct Module {
    const ModuleFacts* facts;
    std::size_t instance;
    Array counts;
    std::vector<inspection::Counts> totals;  // by the sites' numbers
  };

  void write_settings(const Module& module, const inspection::Settings& settings) const;
  std::vector<CountedInstruction> instructions() const;
  double touched_bytes() const;
  std::string describe(inspection::Word address) const;

  Runner& runner_;
  std::vector<Module> modules_;
  std::vector<Array> touched_;  // for each buffer
  std::vector<std::int64_t> granule_bytes_;
  std::optional<Array> buffers_;
  inspection::Settings settings_{};
};

}  // namespace gpuexp::measure
