#include "cli/planning.h"

#include "cli/bundled.h"
#include "config/load.h"
#include "plan/print.h"

namespace gpuexp::cli {

Planner::Planner(const Selection& selection) : options_(selection.options) {
  Located located = locate(selection.files);
  files_ = std::move(located.files);
  experiments_ = config::load(files_);
  if (options_.only.empty()) options_.only = std::move(located.only);
}

plan::Plan Planner::operator()(const DeviceInfo& device) const {
  return plan::make_plan(experiments_, options_, device);
}

Subject find_subject(const Selection& selection) {
  const auto choice = device::Choice::parse(selection.device);
  const device::Id id = device::select(choice).front();
  return {id, id || choice.kind == device::Choice::Kind::cpu ? device::describe(id) : DeviceInfo{}};
}

ExitCode print_plan(const Selection& selection) {
  const Planner planner(selection);
  plan::print(planner(find_subject(selection).info), stdout);
  return success;
}

}  // namespace gpuexp::cli
