#pragma once

#include <vector>

#include "cli/commands.h"
#include "config/experiment.h"
#include "support/files.h"

namespace gpuexp::cli {

// The selected experiments, loaded, and waiting to hear what device they are for.
class Planner {
 public:
  explicit Planner(const Selection& selection, bool with_screening = false);

  plan::Plan operator()(const DeviceInfo& device) const;
  const std::vector<fs::path>& files() const { return files_; }

  // The first experiment, if it seems to have Python that can run: importing PyTorch is slow, and
  // can start before anything is planned.
  std::string likely_python_experiment() const;

 private:
  std::vector<fs::path> files_;
  std::vector<config::Experiment> experiments_;
  plan::Options options_;
};

// For commands that need no device: the one selected; but an H100, assumed, where `auto` finds no
// GPU that can be used.
DeviceInfo device_to_plan_for(const Selection& selection);

}  // namespace gpuexp::cli
