// Measures the points of a compiled plan into a results file.
#pragma once

#include "compile/disassemblies.h"
#include "compile/tasks.h"
#include "results/writer.h"
#include "worker/supervisor.h"

namespace gpuexp::cli {

struct Measuring {
  const plan::Plan& plan;
  const compile::Modules& modules;  // the compiled code of the plan's points
  const compile::Disassemblies& code;
  compile::Tasks& tasks;
  worker::Supervisor& supervisor;
  results::Writer& writer;
};

// Keeps the results of an earlier run that still hold, and measures the other points of the
// header's shard. It completes the header with the plan's hash.
void measure_plan(const Measuring& run, results::Header header, bool resumed);

}  // namespace gpuexp::cli
