// The inputs of a task's checks. Set 0 is the one that is timed; every other set is new.
#pragma once

#include "measure/runner.h"

namespace gpuexp::measure {

// Says how the present inputs were made from those of set 0.
struct InputChanges {
  int input_set = 0;
  Regions changed;  // the regions that start with other contents
  Regions scaled;   // those of them that were multiplied by a factor, for want of new ones
  // A right variant need not follow the scaling: `setup` may have kept something of the values
  // before it, or the scaled buffer may be a table that the variant can compute for itself.
  bool may_mislead = false;
};

// The functions that make inputs throw BadElement, or Unsupported if `setup` fails.
class InputSets {
 public:
  // `setup` may be null, and must outlast this.
  InputSets(Runner& runner, Runnable* setup) : runner_(runner), setup_(setup) {}

  // Makes that set the starting state, by drawing new random numbers and running `setup` once.
  // Without randomness or host code in `setup`, the inputs stay as they are.
  const InputChanges& switch_to(int input_set);

  // Host code can keep results, so it needs inputs that really differ. This has all later sets
  // scale the floating inputs that did not change, and gives false if there are none to scale.
  // `also_new_ones` is for an answer that another draw leaves as it was.
  bool scale_what_repeats(std::span<const Runnable* const> users, bool also_new_ones);

  const InputChanges& changes() const { return changes_; }

  bool has_inputs(const Runnable& runnable) const { return !inputs_of(runnable).empty(); }

  // Whether any of the runnable's inputs is new, or it has none that it could have seen before.
  bool are_new_for(const Runnable& runnable) const;

  // Calls `run` with other inputs in the buffers, whose results do not count. `setup` does not run.
  void with_other_inputs(const std::function<void()>& run);

 private:
  Regions inputs_of(const Runnable& runnable) const;
  void fill(int input_set);

  Runner& runner_;
  Runnable* setup_;
  std::vector<double> first_checksums_;
  Regions scaled_before_setup_;
  Regions scaled_after_setup_;
  bool scales_beside_new_inputs_ = false;
  InputChanges changes_;
};

}  // namespace gpuexp::measure
