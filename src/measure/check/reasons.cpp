#include "measure/check/reasons.h"

#include <fmt/core.h>

#include <cmath>

#include "core_types/to_string.h"
#include "support/text.h"

namespace gpuexp::measure {
namespace {

double round_up_to_one_digit(double tolerance) {
  const double unit = std::pow(10, std::floor(std::log10(tolerance)));
  return (std::floor(tolerance / unit) + 1) * unit;
}

// Adds the likely cause of a crash in a host function.
Failure with_cause(Failure failure, const Steps& steps, const Task& task) {
  bool may_need_main = failure.kind == Failure::Kind::process_ended;
  for (const Call& call : steps.calls) {
    const auto module = task.modules.find(call.location.module);
    if (module == task.modules.end()) continue;
    const ModuleFacts& facts = module->second;
    may_need_main |=
        facts.has_main && failure.status == Status::crashed && failure.kind == Failure::Kind::other;
    if (failure.kind != Failure::Kind::undefined_function || facts.undefined.empty()) continue;
    return {
        Status::compile_error,
        fmt::format("undefined reference to {}; list the file that defines it after the first, "
                    "as in `source: [a.cu, b.cpp]`, or link its library, as in `flags: [-lNAME]`",
                    join(facts.undefined, " or "))};
  }
  const auto calls_host_function = [](const Steps& some) {
    return std::ranges::count(some.calls, CallKind::host, &Call::kind) > 0;
  };
  if (may_need_main && calls_host_function(steps) && !calls_host_function(task.setup)) {
    failure.reason +=
        "; its file's `main` never ran, so if that prepares something for it, such as a cuBLAS "
        "handle, call what does so with `setup: [{host: FUNCTION, args: []}]`";
  } else if (contains(failure.reason, "illegal memory access")) {
    failure.reason +=
        "; check its indices against the buffers' sizes, and the order of its arguments";
  } else if (contains(failure.reason, "misaligned address")) {
    failure.reason +=
        "; check its casts and offsets, since a float4, say, must lie at a multiple of 16 bytes";
  }
  return failure;
}

// Code that runs at the point and crashes at an entry of `check_at` is wrong for those sizes.
Failure explain_crash(const Task& task, const Observation& crash) {
  if (crash.check_at > 0)
    return {Status::wrong, prefix_for(task, crash.check_at) + crash.failure.reason};
  if (crash.subject == setup_steps) return with_cause(crash.failure, task.setup, task);
  if (crash.subject == reference_steps) return with_cause(crash.failure, task.reference, task);
  if (!crash.subject.is_variant()) return crash.failure;
  return with_cause(crash.failure, task.variants[crash.subject.variant].steps, task);
}

}  // namespace

Failure explain(const Task& task, const Observation& failed) {
  const std::string& fault = failed.failure.reason;
  const char* either = failed.comparison.against
                           ? " (either may be at fault; `reference: {cpu: FUNCTION}` would tell)"
                           : "";
  switch (failed.check) {
    case Check::crash:
      return explain_crash(task, failed);
    case Check::before_timing:
      return {Status::wrong, fault + either};
    case Check::after_timing:
      return {Status::wrong,
              "right at first, but not after timing (a race, a stray read, or an output that it "
              "reads and so needs `init`): " +
                  fault};
    case Check::new_inputs:
      return {Status::wrong,
              fmt::format("right at first, but not {} ({}): {}{}",
                          failed.inputs_differed ? "on new inputs" : "in the last check",
                          task.variants[failed.subject.variant].steps.traits.runs_host_code
                              ? "a result kept from an earlier call, leftovers in its own memory, "
                                "work that was "
                                "not captured or, if few elements differ, rounding"
                              : "rounding, a race, a stray read, or an output that needs `init`",
                          fault, either)};
    default:
      return failed.failure;
  }
}

std::string advice_on(const NeededTolerance& needed, const Steps& steps) {
  const std::string error = fmt::format("; the largest error is {:.3g}, ", needed.atol);
  if (!needed.may_be_rounding) return error + "which is more than rounding explains";
  const bool may_be_tf32 = steps.traits.needs_interpreter && needed.type == ElementType::float32 &&
                           needed.rtol > default_rtol(needed.type);
  return error + fmt::format(
                     "and if that is only rounding{}, `{}: {:.1g}` would pass, written inside "
                     "`check: {{BUFFER: {{...}}}}`",
                     may_be_tf32 ? ", such as to TF32, the default of tl.dot and of cuDNN" : "",
                     needed.rtol ? "rtol" : "atol",
                     round_up_to_one_digit(needed.rtol.value_or(needed.atol)));
}

std::string prefix_for(const Task& task, std::size_t check_at) {
  return check_at == 0 ? "" : "at " + to_string(task.checks[check_at - 1].params) + ": ";
}

}  // namespace gpuexp::measure
