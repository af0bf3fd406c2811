#include "measure/check/replays.h"

#include <fmt/core.h>

namespace gpuexp::measure {

std::string FirstAndRepeat::describe() const {
  return fmt::format(
      "replays earlier work: it takes {:.1f} µs on inputs that it has never seen, and {:.1f} µs on "
      "the same inputs again; compute everything in each call, or prepare constants in a step of "
      "the experiment's `setup`",
      1e6 * first_s, 1e6 * repeat_s);
}

// Each timed run follows a run of the same graph and the same kernels of gpuexp's, so that only
// having seen the inputs sets the two apart.
FirstAndRepeat time_first_and_repeat(Runner& runner, InputSets& inputs, Runnable& runnable) {
  Workspace& workspace = runner.workspace();
  const auto time_s = [&] {
    workspace.restore();
    runner.device().evict_cache(workspace.all_memory());
    runner.run_graph(runnable);
    return runnable.graph_s;
  };
  inputs.with_other_inputs([&] { runner.run_graph(runnable); });
  const double first_s = time_s();
  workspace.find_changes();
  inputs.with_other_inputs([] {});
  const double repeat_s = time_s();
  workspace.find_changes();
  runner.check_guard_zones(runnable.owner);
  return {first_s, repeat_s};
}

}  // namespace gpuexp::measure
