// Writes PTX that calls the probes of runtime/gpuexp/probes.h.
#pragma once

#include <map>
#include <span>
#include <string>

#include "backend/cuda/code/ptx.h"

namespace gpuexp::backend::cuda {

class ProbeCalls {
 public:
  // Finds the probes that the module defines.
  explicit ProbeCalls(std::span<const Statement> module);

  bool has(std::string_view probe) const { return symbols_.contains(probe); }

  // Returns the probes' declarations, which their first uses may come before.
  const std::string& prototypes() const { return prototypes_; }

  struct Argument {
    std::string value;
    int bits = 32;
  };
  // `guard` is like "@%p1", or empty. `result` is a 32-bit register, if the probe returns a value.
  std::string call(std::string_view probe, std::string_view guard,
                   const std::vector<Argument>& arguments, std::string_view result = "") const;

 private:
  std::map<std::string_view, std::string_view> symbols_;  // by short names, such as "access"
  std::string prototypes_;
};

}  // namespace gpuexp::backend::cuda
