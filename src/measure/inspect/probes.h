// The host's side of the probes in a variant's instrumented code.
#pragma once

#include <optional>

#include "measure/runner.h"
#include "results/inspection.h"
#include "runtime/gpuexp/inspection.h"

namespace gpuexp::measure {

class Probes {
 public:
  // The steps must outlast it. `run_s` is about what they take when they are not instrumented.
  Probes(Runner& runner, const Steps& steps, double run_s);

  // Readies them for one run: with that seed's delays or, for 0, to count.
  void arm(unsigned seed);
  // After it. They do nothing from then on.
  void collect();

  // Of that run, the access outside the buffers: "k.cu:12 reads x[1024], outside its 1024
  // elements".
  std::optional<std::string> out_of_bounds_access() const;

  // Of a run that counted.
  results::Inspection findings() const;
  double buffer_bytes() const;  // read, plus written: each sector at most once for either
  bool saw_atomics() const;

 private:
  struct Module {
    const ModuleFacts* facts;
    std::size_t instance;
    Array counts;
    std::vector<inspection::Counts> totals;  // by the sites' numbers
  };

  void give(const Module& module, const inspection::Settings& settings) const;
  std::string describe(inspection::Word address) const;

  Runner& runner_;
  std::vector<Module> modules_;
  std::vector<Array> touched_;  // for each buffer
  std::optional<Array> buffers_;
  inspection::Settings settings_{};
};

}  // namespace gpuexp::measure
