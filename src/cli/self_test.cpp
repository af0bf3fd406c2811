// `gpuexp devices --test` runs a bundled experiment whose claims hold if the timing is accurate.
#include <fmt/core.h>
#include <sys/utsname.h>

#include <cmath>

#include "cli/commands.h"
#include "cli/outputs.h"

namespace gpuexp::cli {

ExitCode test_device(const std::string& device) {
  utsname system{};
  uname(&system);
  print(fmt::format("{:<14}{}, on {} {} {}\n", "gpuexp", GPUEXP_VERSION, system.sysname,
                    system.release, system.machine));
  list_devices();
  print("\n");
  const ScratchDirectory scratch;
  const RunOptions options{
      .selection = {.files = {data_directory() / "configs/self-test/self-test.yaml"},
                    .device = device},
      .outputs = {.strict = true},
      .out = scratch.path() / "self-test.jsonl",
      .keeps_results = false};
  const ExitCode outcome = run(options);
  const Timer timer = read_results({options.out}, {}).header.timer;
  print(fmt::format("\nThe timer is {}: it resolves {:g} ns, and a launch takes {:.0f} ns.\n{}\n",
                    timer.name, timer.tick_ns, timer.launch_floor_ns.value_or(NAN),
                    outcome == success ? "The test passed."
                                       : "The test failed. If nothing else was using the GPU, "
                                         "report a bug with all of this output."));
  return outcome;
}

}  // namespace gpuexp::cli
