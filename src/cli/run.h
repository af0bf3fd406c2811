// One run of the selected experiments, as `run` and `run --watch` both make it.
#pragma once

#include <optional>
#include <set>

#include "cli/planning.h"
#include "worker/supervisor.h"

namespace gpuexp::cli {

// Starts the workers. They read none of the user's files until they are given a task.
void start_workers(std::optional<worker::Supervisor>& workers, const RunOptions& options,
                   const Planner& planner);

// Measures the plan, saves the results and presents them. It starts the workers unless that has
// been done. Every path that it reads, or looks for, is added to `inputs` if that is given.
results::Results run_plan(const Planner& planner, const RunOptions& options,
                          std::optional<worker::Supervisor>& workers,
                          std::set<fs::path>* inputs = nullptr);

// Checks the variants of an experiment file's text, and neither saves nor shows anything.
results::Results replay(const std::string& experiment_file);

// Whether --out leaves the name of the results file to gpuexp.
bool names_only_a_folder(const std::string& out);

}  // namespace gpuexp::cli
