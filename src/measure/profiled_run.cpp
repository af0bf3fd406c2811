#include "measure/profiled_run.h"

#include "measure/runner.h"

namespace gpuexp::measure {

void run_once(backend::Device& device, const Task& task, std::size_t variant) {
  const Steps& steps = task.variants[variant].steps;
  if (task.setup.obstacle) throw backend::Unsupported("setup: " + task.setup.obstacle->reason);
  Runner runner(device, task, [](const Activity&) {}, /*guarded=*/false);
  Runnable runnable = runner.load(variant_at(variant), steps, task.variants[variant].cache);
  Runnable setup = runner.load(setup_steps, task.setup);
  runner.run_setup(setup, /*input_set=*/0);
  if (steps.traits.compiling_s > 0) {  // the first call may compile and autotune
    runner.workspace().restore();
    runner.run_untimed(runnable);
    runner.workspace().find_changes();
  }
  runner.stage(runnable);
  device.mark_profiled(true);
  for (const auto& step : runnable.steps) {
    step->enqueue();
    device.finish();
  }
  device.mark_profiled(false);
}

}  // namespace gpuexp::measure
