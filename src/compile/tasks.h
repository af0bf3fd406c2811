#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compile/modules.h"
#include "plan/plan.h"
#include "task/task.h"

namespace gpuexp::compile {

// The tasks of a plan. Making this binds every point, so a bad point throws InputError before
// anything runs. Only the first tasks are kept, so that memory stays flat; a later task is bound
// again when it is due.
class Tasks {
 public:
  Tasks(const plan::Plan& plan, const Modules& modules);

  // Makes every identity cover what else the results depend on, such as the device's model.
  void measured_with(const std::string& conditions);

  // Each identity is a hash of all that the result of a point depends on, as far as binding shows.
  const std::vector<std::string>& identities() const { return identities_; }
  void add_to_identity(std::size_t index, const std::string& more);

  // Returns the sources, the files that they include, and the data files.
  const std::set<fs::path>& inputs() const { return inputs_; }

  // Returns the points that have large families. Their identities do not yet cover the members.
  const std::vector<std::size_t>& screened_points() const { return screened_points_; }

  // Returns the task of one of the plan's points.
  Task take(std::size_t index);

  // Binds any point, such as a screening batch. If the modules have been deleted from the cache,
  // the point is compiled again. Throws InputError.
  Task bind(const plan::Point& point, const Modules& modules);

  // Returns a hash of the settings of each variant of a screening batch. It needs only the plan's
  // own modules, so resuming compiles no member. The hash covers the files that the family's first
  // member was built from; `other_inputs` gives the files that only later members need.
  std::vector<std::string> identities_of_members(std::size_t index, plan::Point batch);
  std::vector<std::string> other_inputs(std::size_t index, const std::string& family,
                                        std::span<const Modules::Built* const> modules) const;

 private:
  struct ScreenedPoint {
    std::string settings;  // a hash of what all members share
    std::map<std::string, std::vector<const Modules::Built*>> first_modules;  // by family
  };

  Task bind_only(plan::Point point, const Modules& modules);
  void pin_files(plan::Point& point);

  const plan::Plan& plan_;
  const Modules& modules_;
  std::optional<Modules> rebuilt_;  // replaces `modules_` once those have been deleted
  std::vector<std::string> identities_;
  std::map<std::size_t, Task> kept_;
  std::vector<std::size_t> screened_points_;
  std::map<std::size_t, ScreenedPoint> screened_;
  std::set<fs::path> inputs_;
  std::map<fs::path, std::pair<FileStamp, std::string>> data_files_;  // each one's stamp and hash
};

}  // namespace gpuexp::compile
