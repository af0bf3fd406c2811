// What a worker found in one task, and the result that follows from it.
#pragma once

#include "measure/check/evidence.h"
#include "measure/inspect/counted_run.h"
#include "results/results.h"

namespace gpuexp::measure {

// What running one variant showed, besides whether it is right. The members mean what those of
// results::Row do.
struct Measurements {
  std::vector<KernelInfo> kernels;
  std::string launches_hash;  // empty unless the host code launches only known kernels
  std::vector<double> samples_ns;
  std::optional<double> sustained_clock_mhz;
  std::string time_sliced_by;
  bool runs_overlap = false;
  results::Energy energy;
  std::optional<results::Accuracy> accuracy;
  bool dropped = false;  // eliminating sampling found the variant too slow to go on with
  results::Figures shows;
  results::Figures counters;
  std::optional<results::Inspection> inspection;
  Work work;  // the variant's own, with what the inputs or the inspection add
  std::optional<CountedRun> counted_run;
  std::vector<std::string> notes;
};

struct TrialReport {
  Evidence evidence;
  std::vector<Measurements> variants;  // as Task::variants
  double error_rate = 0.01;
  std::vector<double> clocks_mhz;
  bool rested = false;                    // as in results::Point
  std::string direct;                     // why the variants were timed without graphs, or empty
  std::string gpu;                        // where the trial ran
  std::vector<std::string> python_files;  // the users' paths that Python read, or looked for
};

// Returns the report of a task that has yet to run. Its evidence says which variants cannot run.
TrialReport starting_report(const Task& task);

// Decides every variant, and gives a row for each that is not instrumented.
results::Point result_of(const Task& task, TrialReport report);

}  // namespace gpuexp::measure
