#include <fmt/core.h>

#include <algorithm>

#include "backend/select.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/planning.h"
#include "compile/bind.h"
#include "compile/compile.h"
#include "core_types/to_string.h"
#include "measure/check/decision.h"
#include "measure/profiled_run.h"
#include "support/text.h"
#include "worker/supervisor.h"

namespace gpuexp::cli {
namespace {

// Returns the variant that `--only` names, since the plan also keeps that variant's baseline.
std::size_t chosen_variant(const plan::Point& point, const std::vector<std::string>& only) {
  if (point.variants.size() == 1) return 0;
  std::vector<std::size_t> chosen;
  std::vector<std::string> names;
  for (const plan::Variant& variant : point.variants) {
    const auto matches_variant = [&](const std::string& glob) {
      return matches_glob(glob, point.experiment + '/' + variant.name);
    };
    if (std::ranges::any_of(only, matches_variant)) chosen.push_back(names.size());
    names.push_back(variant.name);
  }
  if (chosen.size() == 1) return chosen.front();
  throw InputError(
      fmt::format("--once runs one variant; choose it with --only {}/VARIANT, from: {}",
                  point.experiment, join(names, ", ")));
}

// Returns options that choose the plan's first point.
std::string how_to_choose(const plan::Plan& plan, const plan::Point& first) {
  if (plan.experiments().size() > 1)
    return "choose one experiment, as in --only " + shell_word(first.experiment);
  std::string options;
  for (const auto& [name, value] : first.params) {
    if (contains(plan.experiments().front().swept, name))
      options += " --set " + shell_word(name + '=' + to_string(value));
  }
  return "give each swept parameter one value, as in" +
         (options.empty() ? " --set NAME=VALUE" : options);
}

// Python variants run in a worker, since only a worker can be inside the interpreter.
void run_in_python(const Task& task, std::size_t variant, const Selection& selection) {
  worker::Supervisor supervisor(
      {.devices = backend::Choice::parse(selection.device), .once = variant}, task.experiment);
  supervisor.measure(
      {0}, [&](std::size_t) { return task; },
      [&](std::size_t, const Task&, const measure::TrialReport& report) {
        const measure::Decision ran = decide(task, report.evidence).variants[variant];
        if (ran.status == Status::crashed) throw backend::Crash(ran.reason);
        if (ran.status != Status::ok) throw backend::Unsupported(ran.reason);
      });
}

}  // namespace

ExitCode run_once(const Selection& selection) {
  const Planner planner(selection);
  const auto [backend, numbers] = backend::select(backend::Choice::parse(selection.device));
  const plan::Plan plan = planner(backend.describe(numbers.front()));
  const plan::Point point = plan.point(0);
  if (plan.size() > 1) {
    throw InputError(fmt::format("--once runs one point, but there are {}; {}", plan.size(),
                                 how_to_choose(plan, point)));
  }
  const std::size_t variant = chosen_variant(point, selection.options.only);
  const std::string name = point.experiment + '/' + point.variants[variant].name;
  const Task task = compile::bind(point, compile::compile_modules(plan));
  std::unique_ptr<backend::Device> device;
  try {
    if (task.variants[variant].steps.traits.needs_interpreter ||
        task.setup.traits.needs_interpreter) {
      run_in_python(task, variant, selection);
    } else {
      device = backend.open(numbers.front());
      measure::run_once(*device, task, variant);
    }
  } catch (const backend::Crash& error) {
    return exit_code_for({name + " crashed: " + error.what()});
  } catch (const backend::Unsupported& error) {
    return exit_code_for({name + " did not run: " + error.what()});
  }
  tell(fmt::format("Ran {} once on {}, neither checked nor timed.", name, plan.device().name));
  return success;
}

}  // namespace gpuexp::cli
