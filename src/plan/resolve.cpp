#include "plan/resolve.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/keywords.h"
#include "expr/names.h"
#include "plan/buffers.h"
#include "plan/calls.h"
#include "plan/own_types.h"
#include "plan/print.h"
#include "support/process.h"
#include "support/text.h"
#include "task/task.h"

namespace gpuexp::plan {
namespace {

using config::Expression;
using config::Settings;

constexpr int smoke_repetitions = 3;
constexpr double gate_budget_s = 10;
constexpr std::int64_t max_runs = 1'000'000;

std::optional<int> resolve_repetitions(const Expression& given, const Context& context) {
  const Value value = expr::value_of(given, context.scope);
  const auto* word = std::get_if<std::string>(&value);
  if (word == nullptr) return static_cast<int>(context.whole(given, "`repetitions`", 1, max_runs));
  if (to_lower(*word) == "auto") return std::nullopt;
  throw InputError(given.at, fmt::format("`repetitions` is a number or `auto`, not '{}'", *word));
}

Sampling resolve_sampling(const Context& context, const Options& options,
                          const DeviceInfo& device) {
  const config::Experiment& given = context.planned.experiment;
  Sampling sampling{.is_regression_gate = options.against.has_value(),
                    .detects_replays = device.traits.reports_gpu_time,
                    .measures_energy = options.energy,
                    .by_samples = environment("GPUEXP_VERDICTS") == "samples",
                    .first_delay_seed = static_cast<unsigned>(options.delays.value_or(1))};
  if (options.against) sampling.budget_s = gate_budget_s;
  if (given.warmup)
    sampling.warmup = static_cast<int>(context.whole(*given.warmup, "`warmup`", 0, max_runs));
  auto repetitions =
      given.repetitions ? resolve_repetitions(*given.repetitions, context) : std::nullopt;
  if (given.budget) sampling.budget_s = context.seconds(*given.budget, "`budget`");
  if (given.timeout) sampling.timeout_s = context.seconds(*given.timeout, "`timeout`");
  if (given.seed) sampling.seed = expr::whole_of(*given.seed, context.scope);
  if (given.margin) sampling.margin = context.real(*given.margin, "`margin`", 0);
  if (sampling.margin >= 1) {
    throw InputError(given.margin->at, "`margin` must be under 100%; write it like 2% or 0.02");
  }
  if (device.traits.wants_smoke_sizes) repetitions = sampling.max_runs_in_loop = smoke_repetitions;
  sampling.margin = options.margin.value_or(sampling.margin);
  if (options.repetitions) repetitions = *options.repetitions;
  if (repetitions) sampling.fix_repetitions(*repetitions);
  sampling.warmup = options.warmup.value_or(sampling.warmup);
  return sampling;
}

std::vector<Call> resolve_steps(const std::vector<config::Step>& steps, Context context,
                                const Point& point) {
  std::vector<Call> calls = resolve_calls(steps, context, point.buffers);
  for (Call& call : calls) {
    for (const Call& step : point.setup) {
      if (call.kind == CallKind::host && step.kind == call.kind &&
          step.source.file == call.source.file)
        call.set_up_by.insert(step.function);
    }
  }
  return calls;
}

std::vector<Call> resolve_reference(Context context, Point& point) {
  const auto& reference = context.planned.experiment.reference;
  if (!reference) return {};
  context.planned.reference.bind({}, context.scope);
  context.layers.push_back(&reference->settings);
  context.buffers = point.reference_buffers = add_own_buffers(context, point);
  return resolve_steps(reference->steps, context, point);
}

bool is_own_reference(const Variant& variant, const Point& point) {
  return !variant.reference.empty() &&
         std::ranges::equal(variant.calls, variant.reference, [&](const Call& a, const Call& b) {
           return a.source == b.source && describe(a, point) == describe(b, point);
         });
}

void resolve_work(const Context& context, Variant& variant) {
  for (const std::string name : {"bytes", "flops", "items"}) {
    const Expression* given = context.setting(name == "bytes"   ? &Settings::bytes
                                              : name == "flops" ? &Settings::flops
                                                                : &Settings::items);
    if (given == nullptr) continue;
    if (given->root->varies) {
      variant.work_from_buffers.push_back(resolve_show(name, *given, context));
    } else {
      variant.work.named(name) = context.real(*given, '`' + name + '`', 0);
    }
  }
}

Variant resolve_variant(const Member& member, Context context, Point& point) {
  context.scope.insert(context.scope.end(), member.params.begin(), member.params.end());
  context.layers.push_back(&member.family->variant->settings);
  context.buffers = add_own_buffers(context, point);
  Variant variant{.name = member.name,
                  .family = member.family->variant->name,
                  .params = member.params,
                  .buffers = context.buffers};
  resolve_work(context, variant);
  resolve_rules(context, point, variant);
  try {
    if (const auto& reference = member.family->variant->reference) {
      Context of_reference = context;
      of_reference.layers.push_back(&reference->settings);
      variant.reference = resolve_steps(reference->steps, of_reference, point);
    }
    variant.calls = resolve_steps(member.family->variant->steps, context, point);
    if (is_own_reference(variant, point))
      variant.checks_skipped =
          "the reference is the variant itself; name another function in its `reference`";
    if (variant.calls.empty())
      variant.skipped =
          "its `for` has no iterations here, so there is nothing to time; check its range and "
          "`where` (to count down, write `step: -1`)";
  } catch (const CudaRuleError& error) {
    if (variant.name == variant.family) throw;
    variant.skipped = error.problem();
  }
  if (const Expression* cache = context.setting(&Settings::cache)) {
    variant.cache = static_cast<Cache>(config::caches.index_of(context.word(*cache)));
  }
  return variant;
}

std::vector<Claim> resolve_claims(const Context& context, const Roster& roster) {
  const auto exists = [&](const std::string& name) { return roster.claimed.contains(name); };
  const auto holds = [&](const Expression& condition) { return context.holds(condition); };
  std::vector<Claim> claims;
  int index = 0;
  for (const config::Claim* given : context.planned.claims) {
    Claim claim{index++, given->says, given->variant.text, given->is,
                given->than ? given->than->text : roster.baseline};
    if (!std::ranges::all_of(given->where, holds) || !exists(claim.variant) || !exists(claim.than))
      continue;
    if (given->by) claim.by = context.real(*given->by, "`by`, a factor such as 1.1 for 10%,", 1);
    claims.push_back(std::move(claim));
  }
  return claims;
}

// Marks the variants that exceed a device limit as skipped. Returns whether the buffers fit.
bool apply_limits(Point& point, const DeviceInfo& device) {
  for (Variant& variant : point.variants)  // later variants may have added buffers of their own
    variant.rules.resize(point.buffers.size(), {.as = Rule::As::skip});
  const std::int64_t needed_bytes = memory_needed_bytes(point);
  const bool fits = needed_bytes <= device.memory_bytes;
  std::string shared = exceeded_limit(point.setup, device);
  if (!shared.empty()) shared.insert(std::min(shared.find(';'), shared.size()), ", in `setup`");
  if (!fits) {
    shared = fmt::format(
        "the buffers and their copies need {}, over the device's limit of {} of memory; {}",
        format_bytes(needed_bytes), format_bytes(device.memory_bytes),
        device.traits.wants_smoke_sizes
            ? "give the CPU smaller parameters, as in `smoke: {PARAMETER: 4096}`"
            : "make them smaller: `size` counts elements, not bytes");
  }
  point.reference_skipped = exceeded_limit(point.reference, device);
  for (Variant& variant : point.variants) {
    if (variant.skipped.empty()) variant.skipped = exceeded_limit(variant.calls, device);
    if (variant.skipped.empty() || !fits) variant.skipped = shared;
    if (variant.checks_skipped.empty())
      variant.checks_skipped = exceeded_limit(variant.reference, device);
  }
  return fits;
}

// Builds the point for one combination of the experiment's parameters.
struct PointBuilder {
  PointBuilder(const PlannedExperiment& planned, std::size_t index, const Params& changes,
               const Options& options, const DeviceInfo& device)
      : context{planned,
                planned.scope_of(index, device, changes),
                {&planned.experiment.settings},
                !changes.empty()} {
    const auto device_names = std::ssize(expr::device_names);
    point = {.experiment = planned.experiment.name,
             .directory = planned.experiment.directory,
             .params = Params(context.scope.begin() + device_names, context.scope.end()),
             .sampling = resolve_sampling(context, options, device)};
    resolve_buffers(context, point);
    point.setup = resolve_calls(planned.experiment.setup, context, point.buffers);
    point.reference = resolve_reference(context, point);
  }

  void add(const Member& member, const Options& options) {
    Variant variant = resolve_variant(member, context, point);
    variant.cache = options.cache.value_or(variant.cache);
    for (Call& call : variant.calls) add_flags(options.flags, call.source);
    if (options.against) {
      Variant twin = at_revision(variant, *options.against);
      follow_any_program(options, twin);
      variant.baseline = point.variants.emplace_back(std::move(twin)).name;
    }
    follow_any_program(options, variant);
    point.variants.push_back(std::move(variant));
  }

  void follow_any_program(const Options& options, Variant& variant) const {
    const config::Experiment& experiment = context.planned.experiment;
    if (!experiment.recorded || !options.recorder) return;
    config::Recorded program = *experiment.recorded;
    for (fs::path& file : program.files) {
      if (variant.role == Role::revision) file = options.against->locate(file);
    }
    const bool is_as_recorded = options.set.empty() && variant.params.empty() &&
                                std::ranges::none_of(experiment.params, &config::Axis::swept);
    follow_program(program, *options.recorder, point, is_as_recorded, variant);
  }

  // Finds `member` by name, since `check_at` may have changed its coordinates or excluded it.
  std::optional<Member> find_same_member(const Member& member) {
    std::optional<Member> found = member_at(*member.family, member.coordinates, context.scope);
    if (found && found->name == member.name) return found;
    found.reset();
    std::size_t looked_at = 0;
    walk_members(*member.family, context.scope, [&](const Member& other) {
      if (other.name == member.name) found = other;
      return !found && ++looked_at < 8 * max_unscreened_members;
    });
    return found;
  }

  Context context;
  Point point;
};

// Builds a `check_at` point. A variant that `where` excludes there keeps its index, as skipped.
Point resolve_check(PointBuilder check, const Point& main, std::span<const Member> members,
                    const Options& options, const DeviceInfo& device) {
  check.point.baseline = main.baseline;
  for (const Member& member : members) {
    if (const auto same_member = check.find_same_member(member)) check.add(*same_member, options);
  }
  if (apply_limits(check.point, device)) precheck_programs(check.point);
  for (std::size_t i = 0; i < main.variants.size(); ++i) {
    std::vector<Variant>& variants = check.point.variants;
    if (i < variants.size() && variants[i].name == main.variants[i].name) continue;
    variants.insert(variants.begin() + static_cast<std::ptrdiff_t>(i),
                    {.name = main.variants[i].name,
                     .rules = std::vector<Rule>(check.point.buffers.size(), {.as = Rule::As::skip}),
                     .skipped = left_out_there,
                     .role = main.variants[i].role});
  }
  check.point.shows.clear();
  check.point.sampling.max_runs_in_loop = smoke_repetitions;  // this point is not timed
  return std::move(check.point);
}

}  // namespace

Point resolve(const PlannedExperiment& planned, std::size_t index, const Roster& roster,
              std::span<const Member> members, const Options& options, const DeviceInfo& device) {
  PointBuilder main(planned, index, {}, options, device);
  Point& point = main.point;
  point.baseline = roster.baseline;
  point.claims = resolve_claims(main.context, roster);
  for (const Member& member : members) main.add(member, options);
  if (!apply_limits(point, device)) return std::move(point);
  precheck_programs(point);
  for (const auto& given : planned.experiment.check_at) {
    Params changes;
    for (const auto& [name, value] : given)
      changes.emplace_back(name, expr::value_of(value, main.context.scope));
    point.checks.push_back(
        resolve_check({planned, index, changes, options, device}, point, members, options, device));
    point.checks.back().params = changes;
  }
  if (options.delays) add_instrumented(point, device);
  return std::move(point);
}

}  // namespace gpuexp::plan
