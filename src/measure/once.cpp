#include "measure/once.h"

#include "measure/bench.h"
#include "measure/rows.h"

namespace gpuexp::measure {

void run_once(device::Device& device, const plan::Point& point, std::size_t variant,
              const compile::Modules& modules) {
  const results::Row row = blank_record(point, modules).rows[variant];
  if (row.status != Status::ok) throw device::Unsupported(row.reason);
  if (const auto obstacle = find_obstacle(point, point.setup, modules)) {
    throw device::Unsupported("setup: " + obstacle->reason);
  }
  Bench bench(device, point, modules, [](const Activity&) {}, /*guarded=*/false);
  const Contender contender = bench.bind(0, point.variants[variant].calls, row.cache);
  bench.run_untimed(bench.bind(setup_steps, point.setup));
  bench.workspace().adopt_changes();
  bench.stage(contender);
  device.mark_profiled(true);
  bench.run_untimed(contender);
  device.mark_profiled(false);
}

}  // namespace gpuexp::measure
