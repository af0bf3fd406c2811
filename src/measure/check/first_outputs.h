// What host code gave on the first inputs, which tells whether new inputs have moved its output.
#pragma once

#include "measure/check/answers.h"
#include "measure/runner.h"

namespace gpuexp::measure {

// Returns a checksum of the buffers that the code writes, other than those that are skipped.
double checksum_of_outputs(Runner& runner, const Runnable& runnable, std::span<const Rule> rules);

class FirstOutputs {
 public:
  // Takes the outputs from the workspace. Of a large one it keeps only the checksum.
  FirstOutputs(Runner& runner, const Runnable& runnable, std::span<const Rule> rules);

  // Whether the workspace holds those outputs again, as far as the rules can tell. The mean of many
  // random numbers, for one, is the same within the tolerance.
  bool are_repeated(Runner& runner, const Runnable& runnable, std::span<const Rule> rules);

 private:
  double checksum_;
  std::map<std::size_t, Answer> copies_;
};

}  // namespace gpuexp::measure
