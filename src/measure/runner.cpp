#include "measure/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/copied_buffers.h"

namespace gpuexp::measure {
namespace {

// A library such as cuBLAS loads its kernels at the first call.
constexpr double first_call_allowance_s = 20;

// Long enough for the ends of a loop not to count.
constexpr double loop_s = 500e-6;

constexpr double short_run_s = 300e-6;

// Host code may launch anything.
bool has_long_code(const Task& task) {
  constexpr std::int64_t surely_cached_bytes = 16 << 10;
  std::int64_t bytes = 0;
  for (const Task::Variant& variant : task.variants) {
    for (const Call& call : variant.steps.calls) bytes += call.code_bytes;
  }
  return has_host_variant(task) || bytes > surely_cached_bytes;
}

}  // namespace

Runner::Runner(backend::Device& device, const Task& task, Watch watch, bool guarded)
    : device_(device), task_(task), watch_(std::move(watch)), workspace_(device, task, guarded) {}

void Runner::announce(Owner owner, double extra_s) const {
  watch_({owner, task_.sampling.timeout_s + extra_s});
}

Runnable Runner::load(Owner owner, std::span<const Call> calls, Cache cache) {
  Runnable runnable{owner, cache, has_host_code(calls)};
  for (const Call& call : calls) {
    runnable.drops_value = call.python && call.python->returns.empty();
    if (call.python) {
      runnable.python_s = call.python->limit_s;
      for (const Tensor& tensor : call.python->buffers) runnable.uses.insert(tensor.buffer);
    }
    announce(owner, first_call_allowance_s + runnable.python_s);  // loading a source runs its code
    for (const Variable& variable : call.variables) workspace_.add(variable);
    for (const PointerPatch& patch : call.patches) runnable.uses.insert(patch.buffer);
    runnable.steps.push_back(load_call(call, device_, workspace_));
  }
  return runnable;
}

void Runner::run_untimed(const Runnable& runnable) {
  const double allowance_s = runnable.has_host_code ? first_call_allowance_s : 0;
  for (const auto& step : runnable.steps) {
    announce(runnable.owner, allowance_s + runnable.python_s);
    step->enqueue();
    if (runnable.python_s > 0) announce(runnable.owner, allowance_s);
    step->around_check().after();
    device_.finish();
  }
  announce_idle();
}

void Runner::run_setup(const Runnable& setup) {
  for (const Steps& copy : task_.setup_copies) {
    workspace_.restore();
    run_untimed(load(setup_steps, copy.calls));
    workspace_.find_changes();
  }
  workspace_.restore();
  run_untimed(setup);
}

void Runner::record(Runnable& runnable) {
  if (runnable.has_host_code) {  // its first call may allocate
    workspace_.restore();
    run_untimed(runnable);
    runnable.seems_idle = workspace_.find_changes().empty();
  }
  runnable.runs = 1;
  runnable.single.reset();
  capture(runnable, [&runnable] { runnable.enqueue(); }, {});
}

void Runner::record_for_timing(Runnable& runnable) {
  // Evicting L2 leaves the SMs' instruction caches as they are, so whether a variant's code is
  // there would depend on its rivals. One run beforehand brings it in. A cold run is spared that
  // where all the code fits, or where the microsecond at stake is nothing.
  const bool needs_lead =
      runnable.cache == Cache::warm || (has_long_code(task_) && runnable.run_s < short_run_s);
  if (!needs_lead && runnable.cache != Cache::loop) return;
  runnable.single = std::move(runnable.bracket);
  if (runnable.cache != Cache::loop) {
    const auto lead = [this, &runnable, changes = runnable.changes] {
      runnable.enqueue();
      workspace_.put_back(changes);
      runnable.cache == Cache::warm ? load_into_cache(runnable)
                                    : device_.evict_cache(workspace_.all_memory());
    };
    capture(runnable, [&runnable] { runnable.enqueue(); }, lead);
    runnable.run_s *= 2;
  } else {
    // A second run on its own results might take another time, or overrun a buffer. So what it both
    // reads and changes is put back before each run, and the time for that is taken off.
    Regions reread = runnable.changes;
    std::erase_if(reread, [&](std::size_t region) { return workspace_.is_output(region); });
    const auto loop = [&](int runs, bool with_work) -> backend::Enqueue {
      return [=, this, &runnable] {
        for (int run = 0; run < runs; ++run) {
          workspace_.put_back(reread);
          if (with_work) runnable.enqueue();
        }
      };
    };
    const int runs = static_cast<int>(
        std::clamp<double>(loop_s / runnable.run_s, 2, task_.sampling.most_runs_in_loop));
    const int lead = runs / 4 + 1;
    capture(runnable, loop(runs, true), loop(lead, true));
    if (!reread.empty()) runnable.blank = device_.record(loop(runs, false), loop(lead, false));
    runnable.runs = runs;
    runnable.run_s *= runs + lead;
  }
}

void Runner::capture(Runnable& runnable, const backend::Enqueue& work,
                     const backend::Enqueue& lead) {
  workspace_.restore();
  // Python gets no second chance without a capture, where its own overhead would be timed.
  watch_({runnable.owner, task_.sampling.timeout_s + first_call_allowance_s,
          runnable.has_host_code && runnable.python_s == 0});
  runnable.bracket = device_.record(work, lead);
  if (!runnable.has_host_code) return;
  for (const auto& step : runnable.steps)
    runnable.bracket->around_check.push_back(step->around_check());
  device_.finish();
  if (const Regions changed = workspace_.find_changes(); !changed.empty()) {
    throw backend::Uncapturable(fmt::format("writes {} on a stream that is not captured",
                                            workspace_.name(*changed.begin())));
  }
  announce_idle();
}

void Runner::stage(const Runnable& runnable, bool after_empty) {
  std::optional<std::size_t> persisting_bytes;
  for (const auto& step : runnable.steps)
    persisting_bytes = std::max(persisting_bytes, step->persisting_bytes());
  if (device_.set_persisting_l2_limit(persisting_bytes) || !after_empty) {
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

void Runner::run_alone(Runnable& runnable) {
  announce(runnable.owner,
           runnable.runs > 1 || runnable.cache == Cache::warm ? 2 * runnable.run_s : 0);
  for (const backend::AroundCheck& step : runnable.bracket->around_check) step.before();
  runnable.bracket->enqueue();
  runnable.run_s = device_.collect_ns().front() / 1e9;
  for (const backend::AroundCheck& step : runnable.bracket->around_check) step.after();
  announce_idle();
}

double Runner::restoring_s(const Runnable& runnable) const {
  constexpr double slow_copy_bytes_per_s = 10e9;
  double total_s = 0;
  for (const std::size_t region : runnable.changes)
    total_s += workspace_.live(region).size_bytes() / slow_copy_bytes_per_s;
  return total_s * runnable.runs;
}

void Runner::refuse_stray_writes(Owner owner) const {
  if (const auto stray = workspace_.find_stray_write()) {
    announce(owner);
    throw StrayWrite(*stray);
  }
}

}  // namespace gpuexp::measure
