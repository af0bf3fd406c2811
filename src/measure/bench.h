#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compile/modules.h"
#include "measure/watch.h"
#include "measure/workspace.h"

namespace gpuexp::measure {

// A variant that is ready to run.
struct Contender {
  Actor actor = nobody;
  Cache cache = Cache::cold;
  std::span<const plan::Call> steps;
  std::vector<device::Invocation> calls;
  std::unique_ptr<device::Bracket> bracket;
  Regions uses;     // the buffers in its arguments
  Regions changes;  // what a run leaves different
  double run_s = 0;
};

// Runs a point's calls on its workspace, always from the starting state and under watch.
class Bench {
 public:
  Bench(device::Device& device, const plan::Point& point, const compile::Modules& modules,
        Watch watch, bool guarded = true);

  device::Device& device() { return device_; }
  Workspace& workspace() { return workspace_; }
  const plan::Point& point() const { return point_; }

  // Says who runs next, and how long that may take on top of the timeout of one run.
  void announce(Actor actor, double extra_s = 0) const;
  void announce_idle() const { watch_({}); }

  // Loads the steps' modules, and lays out their arguments. It must come before `setup` runs,
  // which may write to those modules' variables. The steps must have compiled.
  Contender bind(Actor actor, std::span<const plan::Call> steps, Cache cache = Cache::cold);

  // Runs the calls once, outside any bracket, from the starting state.
  void run_untimed(const Contender& contender);

  // Gives the contender its bracket.
  void record(Contender& contender);

  // Enqueues what precedes each run: the starting state, and the cache as the contender wants it.
  void stage(const Contender& contender);

  // The same, where nothing but the empty bracket has run since the last staging.
  void stage_after_empty(const Contender& contender);

  // Runs the bracket on what is staged, and waits.
  void run_alone(Contender& contender);

  // A generous guess at the time that undoing one of its runs takes.
  double restoring_s(const Contender& contender) const;

  // Throws StrayWrite, with the blame on `actor`, if a guard zone has been written.
  void refuse_stray_writes(Actor actor) const;

 private:
  void run_on_host_copies(const plan::Call& call, device::Invocation invocation);

  device::Device& device_;
  const plan::Point& point_;
  const compile::Modules& modules_;
  Watch watch_;
  Workspace workspace_;
};

}  // namespace gpuexp::measure
