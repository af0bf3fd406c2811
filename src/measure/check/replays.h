// Times host code on inputs that it has never seen. Samples all run on one input set, so code that
// recognises its inputs and replays a result would read faster than it is.
#pragma once

#include "measure/check/input_sets.h"

namespace gpuexp::measure {

// The times of two runs on one input set, each from a cold cache.
struct FirstAndRepeat {
  double first_s = 0;
  double repeat_s = 0;

  bool suggests_replay() const { return first_s > 1.05 * repeat_s + 1e-6; }
  std::string describe() const;
};

// The runnable's graph must hold one run, and must not have run on the present inputs.
FirstAndRepeat time_first_and_repeat(Runner& runner, InputSets& inputs, Runnable& runnable);

}  // namespace gpuexp::measure
