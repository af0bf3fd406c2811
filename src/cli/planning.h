#pragma once

#include <vector>

#include "cli/commands.h"
#include "config/experiment.h"
#include "support/files.h"

namespace gpuexp::cli {

// Loads the selected experiments, and plans them once the device is known.
class Planner {
 public:
  explicit Planner(const Selection& selection, bool with_screening = false,
                   bool may_record = false);
  // Takes the text of an experiment file in the current folder, and runs each variant only once.
  explicit Planner(const std::string& text);

  plan::Plan operator()(const DeviceInfo& device) const;
  const std::vector<fs::path>& files() const { return files_; }

  // Returns the first experiment's name if it seems to have Python that can run, or "". Importing
  // PyTorch is slow, so the import starts before anything is planned.
  std::string likely_python_experiment() const;

 private:
  std::vector<fs::path> files_;
  std::vector<config::Experiment> experiments_;
  plan::Options options_;
};

// Returns the selected device, for commands that run nothing. If `auto` finds no usable GPU, an
// H100 is assumed.
DeviceInfo device_to_plan_for(const Selection& selection);

}  // namespace gpuexp::cli
