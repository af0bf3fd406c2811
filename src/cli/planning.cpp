#include "cli/planning.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/python/installation.h"
#include "backend/select.h"
#include "cli/bundled.h"
#include "cli/outputs.h"
#include "cli/recording.h"
#include "config/load.h"
#include "plan/print.h"

namespace gpuexp::cli {

Planner::Planner(const Selection& selection, bool with_screening, bool may_record)
    : options_(selection.options) {
  options_.recorder = make_program_recorder(may_record);
  options_.screens_large_families = with_screening;
  Located located = locate(selection.files);
  files_ = std::move(located.files);
  experiments_ = config::load(files_);
  options_.left_out = std::move(located.left_out);
}

Planner::Planner(const std::string& text)
    : files_{"recorded.yaml"},
      experiments_(config::load_text(text, files_[0])),
      options_{.repetitions = 1, .warmup = 0} {}

plan::Plan Planner::operator()(const DeviceInfo& device) const {
  return plan::make_plan(experiments_, options_, device);
}

std::string Planner::likely_python_experiment() const {
  const auto first = std::ranges::find_if(experiments_, [&](const config::Experiment& each) {
    return !options_.left_out.contains(each.name);
  });
  if (first == experiments_.end()) return {};
  const auto is_python = [](const config::Variant& variant) {
    return std::ranges::count(variant.steps, config::Step::Kind::python, &config::Step::kind) > 0;
  };
  const bool has_python = std::ranges::any_of(first->variants, is_python) ||
                          (first->reference && is_python(*first->reference));
  return has_python && backend::python::installation().problem.empty() ? first->name : "";
}

DeviceInfo device_to_plan_for(const Selection& selection) {
  const auto choice = backend::Choice::parse(selection.device);
  try {
    const auto [backend, numbers] = backend::select(choice);
    const DeviceInfo info = backend.describe(numbers.front());
    if (info.traits.reports_gpu_time || !choice.backend.empty()) return info;
  } catch (const MachineError& error) {
    if (!choice.backend.empty()) throw;
    tell(fmt::format("gpuexp: assuming an H100, since {}", error.what()));
  }
  return h100();
}

ExitCode list_devices() {
  for (const backend::Backend* each : backend::backends()) {
    for (const auto& [label, text] : each->inventory())
      print(fmt::format("{:<14}{}\n", label, text));
  }
  return success;
}

ExitCode print_plan(const Selection& selection) {
  const Planner planner(selection, /*with_screening=*/true);
  plan::print(planner(device_to_plan_for(selection)), stdout);
  return success;
}

}  // namespace gpuexp::cli
