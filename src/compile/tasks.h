#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compile/modules.h"
#include "plan/plan.h"
#include "task/task.h"

namespace gpuexp::compile {

// The tasks of a plan. Making this binds every point, so a bad one throws InputError before
// anything runs. Memory stays flat: past a limit, a task is dropped, and bound again when it is
// due.
class Tasks {
 public:
  Tasks(const plan::Plan& plan, const Modules& modules);

  // Makes the identities cover all else that the results depend on.
  void measured_with(const std::string& setting);

  const std::vector<std::string>& identities() const { return identities_; }

  // The sources, what they include, and the data files.
  const std::set<fs::path>& inputs() const { return inputs_; }

  std::string take_packed(std::size_t index);

  // Of any point of the plan, such as a heat. Throws InputError.
  Task bind(plan::Point point, const Modules& modules);

  // For each variant of a heat at that point of the plan, a hash of all that its result depends on.
  // It needs nothing compiled but the plan's own point.
  std::vector<std::string> identities_of_members(std::size_t index, plan::Point heat);

  // The points that have heats. Making their identities cover the members is the caller's job.
  const std::vector<std::size_t>& with_heats() const { return with_heats_; }
  void identify_by(std::size_t index, const std::string& more);

  const std::string& python_for(std::size_t index) const { return python_for_[index]; }

 private:
  const std::string& contents_of(const Source& source);
  void pin_files(plan::Point& point);

  const plan::Plan& plan_;
  const Modules& modules_;
  std::vector<std::string> identities_;
  std::vector<std::string> packed_;  // the first ones
  std::vector<std::string> python_for_;
  std::vector<std::size_t> with_heats_;
  std::map<std::size_t, std::string> settings_;  // of those: a hash of what all members share
  std::map<std::pair<std::vector<fs::path>, std::vector<fs::path>>, std::string>
      contents_;  // by files and -I folders
  std::set<fs::path> inputs_;
  std::map<fs::path, std::pair<FileStamp, std::string>> data_files_;  // as first seen, and hashed
};

}  // namespace gpuexp::compile
