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
  bool tries_what_ifs = false;
};

// Measures the points (parameter combinations) in `header.shard`, except those that an earlier run
// saved and that are still up to date. The header is written with `plan_hash` filled in.
void measure_plan(const Measuring& run, results::Header header, bool resumed);

}  // namespace gpuexp::cli
