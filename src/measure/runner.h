#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "measure/activity.h"
#include "measure/loop_restorer.h"

namespace gpuexp::measure {

// A graph that times one run, or a loop of them.
struct TimedRuns {
  std::unique_ptr<LoopRestorer> restorer;  // null unless it is a loop
  std::unique_ptr<backend::TimedGraph> graph;
  std::unique_ptr<backend::TimedGraph> overhead_graph;  // a loop's restoring, without its runs
  int runs = 1;                                         // the timed runs in `graph`
  double graph_s = 0;                                   // about how long `graph` takes

  int warmup_runs() const { return runs / 4 + 1; }  // of a loop
};

// A variant, the setup or the reference, loaded and ready to run.
struct Runnable : TimedRuns {
  Owner owner = nobody;
  Cache cache = Cache::cold;
  CallTraits traits;
  std::optional<backend::ContextSettings> settings;  // the settings that its host code made
  bool seems_idle = false;   // the first call of its host code changed no buffer
  bool drops_value = false;  // its last step is a Python expression without `returns`
  std::vector<std::unique_ptr<backend::LoadedCall>> steps;
  std::unique_ptr<backend::TimedGraph> single_run_graph;  // null unless `graph` holds several runs
  double run_s = 0;                                       // about how long one run takes
  Regions uses;                                           // the buffers in its arguments
  Regions holders;                                        // its variables that hold buffers
  Regions changes;                                        // the regions that a run changes

  void enqueue() const {
    for (const auto& step : steps) step->enqueue();
  }
};

// The variants that have not failed or been dropped, by their indices in the task.
using ActiveVariants = std::map<std::size_t, Runnable>;

// Runs a task's calls on its workspace, and announces whose code is running.
class Runner {
 public:
  Runner(backend::Device& device, const Task& task, Announce announce, bool guarded = true);

  backend::Device& device() { return device_; }
  Workspace& workspace() { return workspace_; }
  const Task& task() const { return task_; }

  // Says whose code runs next, and how long it may take on top of the timeout of one run.
  void announce(Owner owner, double extra_s = 0) const;
  void announce_idle() const { announce_({}); }

  // Loading must come before `setup` runs, because `setup` may write to the modules' variables.
  // Throws Unsupported, as it does for steps that have an obstacle.
  Runnable load(Owner owner, const Steps& steps, Cache cache = Cache::cold);

  // Runs the calls once, outside any graph, on the workspace as it stands.
  void run_untimed(Runnable& runnable);

  // Runs `setup` for that input set, and makes what it leaves the starting state.
  void run_setup(Runnable& setup, int input_set);

  // Calls host code once outside any graph, so that it can allocate. The workspace is left changed.
  void make_first_call(Runnable& runnable);

  // Gives the runnable a graph of one run.
  void capture_one_run(Runnable& runnable);

  // Gives the runnable a graph without work, whose time is the timer's own overhead.
  void capture_empty(Runnable& runnable) {
    apply_settings(runnable);
    runnable.graph = device_.record({}, {});
  }

  // Gives the runnable the graph that its cache mode needs. Its `changes` must be known.
  void capture_for_timing(Runnable& runnable);

  // Captures the runnable's runs back to back. Its `changes` and `run_s` must be known.
  TimedRuns capture_loop(Runnable& runnable);

  // Enqueues what precedes each sample: restoring the starting state, and preparing the cache.
  // `after_empty` says that only the empty graph has run since the last call, which saves work.
  void stage(const Runnable& runnable, bool after_empty = false);

  // Launches the runnable's graph on the workspace as it stands, and waits.
  void run_graph(Runnable& runnable);

  // Copies the variables that hold buffers into those buffers, where the checks look. The functions
  // above do this after their runs.
  void copy_from_variables(const Runnable& runnable);

  // Returns a generous guess at the time that restoring takes after the runnable's graph.
  double restoring_s(const Runnable& runnable) const;

  // Throws OutOfBoundsWrite, with the blame on `owner`, if a guard zone has been written.
  void check_guard_zones(Owner owner) const;

  // Adds what the runnable's latest run wrote to its `changes`. Throws OutOfBoundsWrite if that
  // includes a checked buffer which its checked run left alone.
  void check_new_changes(Runnable& runnable);

 private:
  std::unique_ptr<backend::TimedGraph> capture(Runnable& runnable, const backend::Enqueue& work,
                                               const backend::Enqueue& warmup);
  void run_step(Runnable& runnable, std::size_t step);
  bool apply_settings(const Runnable& runnable);
  void load_into_cache(const Runnable& runnable);

  backend::Device& device_;
  const Task& task_;
  Announce announce_;
  Workspace workspace_;
  backend::ContextSettings shared_settings_ = device_.settings();  // as `setup` left them
};

}  // namespace gpuexp::measure
