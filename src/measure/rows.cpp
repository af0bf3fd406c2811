#include "measure/rows.h"

#include "compile/arguments.h"
#include "compile/validate.h"
#include "support/text.h"

namespace gpuexp::measure {
namespace {

std::optional<Failure> find_obstacle(const plan::Point& point, const plan::Variant& variant,
                                     const compile::Modules& modules) {
  if (!variant.skipped.empty()) return Failure{Status::skipped, variant.skipped};
  if (variant.from_revision) {
    try {
      compile::validate(point, variant.calls, modules);
    } catch (const InputError& error) {
      const std::string_view located = split(error.what(), '\n').front();
      return Failure{Status::skipped,
                     "at that revision, " + std::string(located.substr(located.find(": ") + 2))};
    }
  }
  return measure::find_obstacle(point, variant.calls, modules);
}

results::Row blank_row(const plan::Point& point, const plan::Variant& variant,
                       const compile::Modules& modules) {
  results::Row row{.name = variant.name,
                   .family = variant.family,
                   .params = variant.params,
                   .baseline = variant.baseline,
                   .from_revision = variant.from_revision,
                   .cache = variant.cache,
                   .work = variant.work};
  if (const auto obstacle = find_obstacle(point, variant, modules)) {
    row.status = obstacle->status;
    row.reason = obstacle->reason;
  }
  // The kernels beside a host function would be only part of the truth.
  if (plan::has_host_function(variant.calls)) return row;
  for (const plan::Call& call : variant.calls) {
    row.kernels.push_back(
        {call.function, call.launch, compile::describe_arguments(call.args, point.buffers)});
    if (row.status == Status::ok) {
      row.kernels.back().code =
          modules.of(point, variant.calls, call).entries.at(call.function).code;
    }
  }
  return row;
}

}  // namespace

std::optional<Failure> find_obstacle(const plan::Point& point, std::span<const plan::Call> steps,
                                     const compile::Modules& modules) {
  if (modules.device == DeviceKind::cpu && plan::has_host_function(steps)) {
    return Failure{Status::skipped, "needs a GPU: it is a host function"};
  }
  for (const plan::Call& call : steps) {
    const std::string& error = modules.of(point, steps, call).error;
    if (!error.empty()) return Failure{Status::compile_error, error};
  }
  return std::nullopt;
}

results::Point blank_record(const plan::Point& point, const compile::Modules& modules) {
  results::Point record{.experiment = point.experiment,
                        .params = point.params,
                        .baseline = point.baseline,
                        .margin = point.sampling.margin,
                        .claims = point.claims};
  for (const plan::Variant& variant : point.variants)
    record.rows.push_back(blank_row(point, variant, modules));
  return record;
}

results::Header blank_header(const plan::Plan& plan, const compile::Modules& modules) {
  return {.device = plan.device(),
          .compiler = modules.compiler,
          .plan_points = plan.size(),
          .experiments = plan.experiments()};
}

}  // namespace gpuexp::measure
