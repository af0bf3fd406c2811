#include "measure/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/copied_buffers.h"

namespace gpuexp::measure {
namespace {

// Capturing and instantiating a graph may take this long on top of the timeout.
constexpr double capture_allowance_s = 20;

// A loop runs for this long, so that its start and end do not count.
constexpr double loop_s = 500e-6;

// Beyond this time, a miss in the instruction cache is too small a share of a run to matter.
constexpr double short_run_s = 300e-6;

// Whether the variants' code may not all fit the instruction cache. Host code may launch anything.
bool has_long_code(const Task& task) {
  constexpr std::int64_t surely_cached_bytes = 16 << 10;
  std::int64_t bytes = 0;
  for (const Task::Variant& variant : task.variants) {
    if (variant.role == Role::instrumented || variant.steps.obstacle) continue;
    if (variant.steps.traits.runs_host_code) return true;
    for (const Call& call : variant.steps.calls) bytes += call.code_bytes;
  }
  return bytes > surely_cached_bytes;
}

}  // namespace

Runner::Runner(backend::Device& device, const Task& task, Announce announce, bool guarded)
    : device_(device),
      task_(task),
      announce_(std::move(announce)),
      workspace_(device, task, guarded) {}

void Runner::announce(Owner owner, double extra_s) const {
  announce_({owner, task_.sampling.timeout_s + extra_s});
}

Runnable Runner::load(Owner owner, const Steps& steps, Cache cache) {
  if (steps.obstacle) throw backend::Unsupported(*steps.obstacle);
  Runnable runnable{{}, owner, cache, steps.traits};
  announce(owner,
           capture_allowance_s + steps.traits.compiling_s);  // importing runs a source's code
  for (const Call& call : steps.calls) {
    runnable.drops_value = call.python && call.python->returns.empty();
    if (call.python) {
      for (const Tensor& tensor : call.python->buffers) runnable.uses.insert(tensor.buffer);
    }
    for (const Variable& variable : call.variables) {
      if (const auto holder = workspace_.add(variable)) runnable.holders.insert(*holder);
    }
    for (const PointerPatch& patch : call.patches) runnable.uses.insert(patch.buffer);
    runnable.steps.push_back(load_call(call, device_, workspace_));
  }
  // Code that is given the buffer as an argument uses that, and not the variable.
  std::erase_if(runnable.holders, [&](std::size_t holder) {
    return runnable.uses.contains(workspace_.buffer_held_by(holder));
  });
  for (const std::size_t holder : runnable.holders)
    runnable.uses.insert(workspace_.buffer_held_by(holder));
  return runnable;
}

void Runner::copy_from_variables(const Runnable& runnable) {
  for (const std::size_t holder : runnable.holders) {
    device_.enqueue(backend::Copy{bytes_of(workspace_.live(workspace_.buffer_held_by(holder))),
                                  bytes_of(workspace_.live(holder))});
  }
}

// Each variant runs under the settings that it made itself, on top of those that `setup` made.
bool Runner::apply_settings(const Runnable& runnable) {
  return task_.traits.runs_host_code && device_.apply(runnable.settings.value_or(shared_settings_));
}

void Runner::run_step(Runnable& runnable, std::size_t step) {
  const CallTraits& traits = runnable.traits;
  apply_settings(runnable);
  announce(runnable.owner, traits.loading_s + traits.compiling_s);
  runnable.steps[step]->enqueue();
  if (traits.compiling_s > 0) announce(runnable.owner, traits.loading_s);
  runnable.steps[step]->around_check().after();
  device_.finish();
  copy_from_variables(runnable);
  if (traits.runs_host_code) runnable.settings = device_.settings();
}

void Runner::run_untimed(Runnable& runnable) {
  for (std::size_t step = 0; step < runnable.steps.size(); ++step) run_step(runnable, step);
  announce_idle();
}

// A host function of `setup` also runs in each other library that it must prepare, from the same
// buffers and with the same seed. Only what the original leaves in the buffers counts.
void Runner::run_setup(Runnable& setup, int input_set) {
  workspace_.restore();
  for (std::size_t step = 0; step < setup.steps.size(); ++step) {
    const unsigned seed = task_.sampling.seed + step + 1'000'003 * input_set;
    const Steps& to_copy = task_.setup_copies.at(step);
    Runnable copies = to_copy.empty() ? Runnable() : load(setup_steps, to_copy);
    if (!copies.steps.empty()) workspace_.adopt_changes();
    for (std::size_t copy = 0; copy < copies.steps.size(); ++copy) {
      workspace_.restore();
      copies.steps[copy]->seed(seed);
      run_step(copies, copy);
      workspace_.find_changes();
    }
    workspace_.restore();
    setup.steps[step]->seed(seed);
    run_step(setup, step);
  }
  announce_idle();
  shared_settings_ = setup.settings.value_or(shared_settings_);
  check_guard_zones(setup_steps);
  workspace_.adopt_changes();
}

void Runner::make_first_call(Runnable& runnable) {
  run_untimed(runnable);
  runnable.seems_idle = workspace_.find_changes().empty();
}

void Runner::capture_one_run(Runnable& runnable) {
  runnable.runs = 1;
  runnable.single_run_graph.reset();
  runnable.graph = capture(runnable, [&runnable] { runnable.enqueue(); }, {});
}

void Runner::capture_for_timing(Runnable& runnable) {
  runnable.run_s = runnable.graph_s;
  if (runnable.cache == Cache::loop) {
    TimedRuns loop = capture_loop(runnable);
    runnable.single_run_graph = std::move(runnable.graph);
    static_cast<TimedRuns&>(runnable) = std::move(loop);
    return;
  }
  // Evicting L2 leaves the SMs' instruction caches as they are, so whether a variant's code is
  // there would depend on its rivals. A warm-up run in the graph brings the code in. A cold run
  // needs none if all the code fits, or if the run is long.
  if (runnable.cache == Cache::cold && !(has_long_code(task_) && runnable.run_s < short_run_s))
    return;
  const auto warmup = [this, &runnable, changes = runnable.changes] {
    runnable.enqueue();
    workspace_.put_back(changes);
    runnable.cache == Cache::warm ? load_into_cache(runnable)
                                  : device_.evict_cache(workspace_.all_memory());
  };
  runnable.single_run_graph = std::move(runnable.graph);
  runnable.graph = capture(runnable, [&runnable] { runnable.enqueue(); }, warmup);
  runnable.graph_s *= 2;
}

TimedRuns Runner::capture_loop(Runnable& runnable) {
  TimedRuns loop{.runs = static_cast<int>(std::clamp<double>(loop_s / runnable.run_s, 2,
                                                             task_.sampling.max_runs_in_loop))};
  loop.graph_s = runnable.run_s * (loop.runs + loop.warmup_runs());
  loop.restorer = std::make_unique<LoopRestorer>(device_, workspace_, runnable.changes,
                                                 [&] { run_graph(runnable); });
  const auto repeat = [&](int runs, bool with_work) -> backend::Enqueue {
    return [=, &runnable, &restorer = *loop.restorer] {
      for (int run = 0; run < runs; ++run) {
        restorer.enqueue();
        if (with_work) runnable.enqueue();
      }
    };
  };
  loop.graph = capture(runnable, repeat(loop.runs, true), repeat(loop.warmup_runs(), true));
  if (loop.restorer->has_work()) {
    loop.overhead_graph =
        device_.record(repeat(loop.runs, false), repeat(loop.warmup_runs(), false));
  }
  return loop;
}

std::unique_ptr<backend::TimedGraph> Runner::capture(Runnable& runnable,
                                                     const backend::Enqueue& work,
                                                     const backend::Enqueue& warmup) {
  workspace_.restore();
  apply_settings(runnable);  // a graph keeps the cache preference that it was made under
  // Host code that fails in a capture is timed directly.
  announce_({runnable.owner, task_.sampling.timeout_s + capture_allowance_s,
             runnable.traits.runs_host_code});
  auto graph = device_.record(work, warmup);
  if (!runnable.traits.runs_host_code) return graph;
  graph->prepare_calls = [&runnable] {
    for (const auto& step : runnable.steps) step->prepare_direct_call();
  };
  for (const auto& step : runnable.steps) graph->around_check.push_back(step->around_check());
  device_.finish();
  if (const Regions changed = workspace_.find_changes(); !changed.empty()) {
    throw backend::Uncapturable(fmt::format(
        "writes {} on a stream that is not captured into the timed CUDA graph; make that stream "
        "wait for the default stream before the work, and the default stream wait for it "
        "afterwards, with cudaStreamWaitEvent or PyTorch's wait_stream",
        workspace_.name(*changed.begin())));
  }
  announce_idle();
  return graph;
}

void Runner::stage(const Runnable& runnable, bool after_empty) {
  // Preparing Python may read its tensors, so that comes before the cache is evicted.
  const bool has_prepared =
      runnable.traits.needs_interpreter && runnable.graph && runnable.graph->prepare();
  if (apply_settings(runnable) || !after_empty || has_prepared) {
    workspace_.restore();
    device_.evict_cache(workspace_.all_memory());  // in any mode, so that no run depends on another
  }
  if (runnable.cache == Cache::warm) load_into_cache(runnable);
  workspace_.mark_changed(runnable.changes);
}

void Runner::load_into_cache(const Runnable& runnable) {
  for (const std::size_t buffer : runnable.uses)
    device_.load_into_cache(bytes_of(workspace_.live(buffer)));
}

void Runner::run_graph(Runnable& runnable) {
  apply_settings(runnable);
  announce(runnable.owner,
           runnable.runs > 1 || runnable.cache == Cache::warm ? 2 * runnable.graph_s : 0);
  for (const backend::AroundCheck& step : runnable.graph->around_check) step.before();
  runnable.graph->enqueue();
  runnable.graph_s = device_.collect_ns().front() / 1e9;
  for (const backend::AroundCheck& step : runnable.graph->around_check) step.after();
  copy_from_variables(runnable);
  announce_idle();
}

double Runner::restoring_s(const Runnable& runnable) const {
  constexpr double slow_copy_bytes_per_s = 10e9;
  double total_s = 0;
  for (const std::size_t region : runnable.changes)
    total_s += workspace_.live(region).size_bytes() / slow_copy_bytes_per_s;
  return total_s * runnable.runs;
}

void Runner::check_guard_zones(Owner owner) const {
  if (task_.sampling.skips_checks) return;
  if (const auto fault = workspace_.find_out_of_bounds_write()) {
    announce(owner);
    throw OutOfBoundsWrite(*fault);
  }
}

void Runner::check_new_changes(Runnable& runnable) {
  for (const std::size_t changed : workspace_.find_changes()) {
    const bool is_new = runnable.changes.insert(changed).second;
    if (!is_new || !runnable.owner.is_variant() || task_.sampling.skips_checks) continue;
    if (task_.variants[runnable.owner.variant].compares_elements_of(changed)) {
      throw OutOfBoundsWrite(fmt::format(
          "changed {0} in a timed run, but not in its checked run; look for a race, or a write "
          "that depends on an earlier call, or if {0} is scratch space, add `check: {{{0}: skip}}`",
          workspace_.name(changed)));
    }
  }
}

}  // namespace gpuexp::measure
