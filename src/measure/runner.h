#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "measure/watch.h"
#include "measure/workspace.h"

namespace gpuexp::measure {

// A variant, the setup or the reference, ready to run.
struct Runnable {
  Owner owner = nobody;
  Cache cache = Cache::cold;
  bool has_host_code = false;
  bool seems_idle = false;   // its host code changed no buffer
  bool drops_value = false;  // it ends in Python that has no `returns`
  std::vector<std::unique_ptr<backend::LoadedCall>> steps;
  std::unique_ptr<backend::TimedGraph> bracket;
  std::unique_ptr<backend::TimedGraph> single;  // around one run, if `bracket` holds more
  Regions uses;                                 // the buffers in its arguments
  Regions changes;                              // what a run leaves different
  double run_s = 0;                             // of its bracket
  double python_s = 0;                          // what a call of its Python may take
  // In a loop: the runs in its bracket, and a bracket of all else that stands there, if anything
  // does.
  int runs = 1;
  std::unique_ptr<backend::TimedGraph> blank;

  void enqueue() const {
    for (const auto& step : steps) step->enqueue();
  }
};

// The variants that are still in a trial, by their rows.
using ActiveVariants = std::map<std::size_t, Runnable>;

// Runs a task's calls on its workspace, under watch.
class Runner {
 public:
  Runner(backend::Device& device, const Task& task, Watch watch, bool guarded = true);

  backend::Device& device() { return device_; }
  Workspace& workspace() { return workspace_; }
  const Task& task() const { return task_; }

  // Says who runs next, and how long that may take on top of the timeout of one run.
  void announce(Owner owner, double extra_s = 0) const;
  void announce_idle() const { watch_({}); }

  // It must come before `setup` runs, which may write to the modules' variables.
  Runnable load(Owner owner, std::span<const Call> calls, Cache cache = Cache::cold);

  // Runs the calls once, outside any bracket, on the workspace as it stands.
  void run_untimed(const Runnable& runnable);

  // Likewise, from the starting state, and first for each other build of its host functions.
  void run_setup(const Runnable& setup);

  // Gives the runnable a bracket around one run.
  void record(Runnable& runnable);

  // Gives it the bracket that its cache mode needs, which takes knowing what a run changes.
  void record_for_timing(Runnable& runnable);

  // Enqueues what precedes each run: the starting state, and the cache as the runnable wants it.
  // That is quicker if nothing but the empty bracket has run since the last time.
  void stage(const Runnable& runnable, bool after_empty = false);

  // Runs the bracket on what is staged, and waits.
  void run_alone(Runnable& runnable);

  // A generous guess at the time that undoing one of its runs takes.
  double restoring_s(const Runnable& runnable) const;

  // Throws StrayWrite, with the blame on `owner`, if a guard zone has been written.
  void refuse_stray_writes(Owner owner) const;

 private:
  void capture(Runnable& runnable, const backend::Enqueue& work, const backend::Enqueue& lead);
  void load_into_cache(const Runnable& runnable);

  backend::Device& device_;
  const Task& task_;
  Watch watch_;
  Workspace workspace_;
};

}  // namespace gpuexp::measure
