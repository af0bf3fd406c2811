#include "measure/check/examination.h"

#include <algorithm>
#include <cmath>

#include "measure/check/show_columns.h"
#include "measure/timing/launched_kernels.h"

namespace gpuexp::measure {
namespace {

double precision_bits(ElementType type) {
  return is_floating(type) ? -std::log2(epsilon_of(type)) : 8 * size_of(type);
}

}  // namespace

Examination::Examination(Runner& runner, std::size_t check_at, std::vector<Status> statuses,
                         Evidence& evidence, std::span<Measurements> measurements)
    : runner_(runner),
      task_(runner.task()),
      check_at_(check_at),
      statuses_(std::move(statuses)),
      evidence_(evidence),
      measurements_(measurements),
      baseline_(task_.index_of(task_.baseline)),
      own_checks_(runner, [this](std::size_t variant, const Failure& failure) {
        observe({.subject = own_checks_of(variant), .failure = failure});
      }) {
  for (std::size_t i = 0; i < task_.variants.size(); ++i) {
    const Task::Variant& variant = task_.variants[i];
    if (statuses_[i] != Status::ok) continue;
    if (find_crash(evidence_, own_checks_of(i)) == nullptr) own_checks_.load(i);
    if (variant.role == Role::instrumented) continue;
    attempt(i, [&] { active_[i] = runner_.load(variant_at(i), variant.steps, variant.cache); });
  }
  reference_ = load_helper(reference_steps, task_.reference);
  setup_ = load_helper(setup_steps, task_.setup);
  inputs_.emplace(runner_, setup_ ? &*setup_ : nullptr);
  try {
    if (setup_) runner_.run_setup(*setup_, /*input_set=*/0);
    is_set_up_ = task_.setup.empty() || setup_;
  } catch (const backend::Unsupported& error) {
    observe({.subject = setup_steps, .failure = error.failure()});
  }
  if (!is_set_up_) active_.clear();
}

std::optional<Runnable> Examination::load_helper(Owner owner, const Steps& steps) {
  if (steps.empty() || find_crash(evidence_, owner) != nullptr) return std::nullopt;
  try {
    return runner_.load(owner, steps);
  } catch (const backend::Unsupported& error) {
    observe({.subject = owner, .failure = error.failure()});
    return std::nullopt;
  }
}

// The reference gives the answer for each buffer that some variant compares with it.
std::optional<Failure> Examination::run_reference() {
  if (!reference_) return std::nullopt;
  std::vector<Rule> rules(task_.buffers.size(), {.as = Rule::As::skip});
  for (const Task::Variant& variant : task_.variants) {
    for (std::size_t buffer = 0; buffer < rules.size() && !variant.steps.obstacle; ++buffer) {
      Rule rule = variant.rules[buffer];
      rule.by_own_reference = false;  // its error is still given against this answer
      if (rule.is_shared() && !rule.answer)
        rules[task_.reference_buffers[declared_index(task_.buffers, buffer)]] = rule;
    }
  }
  return checker_->run_reference(*reference_, rules, "the reference");
}

Checker Examination::new_checker(const InputChanges& inputs) {
  const auto find_source = [this](Owner owner) -> Runnable* {
    if (owner == reference_steps) return reference_ ? &*reference_ : nullptr;
    return active_.contains(owner.variant) ? &active_.at(owner.variant) : nullptr;
  };
  return {runner_, find_source, inputs};
}

// Where no reference gives the answer, the first variant that can does: the baseline as it was at
// another revision, then the baseline, then the rest. Errors would mislead against a coarser
// answer, so finer types go first, unless all screening batches must share the baseline's answer.
std::vector<std::size_t> Examination::order_of_answering() const {
  const bool is_batch = !std::ranges::all_of(task_.variants, &Task::Variant::is_timed);
  const auto rank = [&](std::size_t i) {
    const Task::Variant& variant = task_.variants[i];
    double lost_bits = 0;
    for (std::size_t k = 0; k < variant.buffers.indices.size() && !is_batch; ++k) {
      lost_bits += precision_bits(task_.buffers[k].type) -
                   precision_bits(task_.buffers[variant.buffers[k]].type);
    }
    return std::tuple(!variant.reference.empty(), lost_bits, !is_baseline(i));
  };
  std::vector<std::size_t> order;
  for (const auto& [i, runnable] : active_) order.push_back(i);
  std::ranges::stable_sort(order, {}, rank);
  return order;
}

// The baseline at another revision counts too.
bool Examination::is_baseline(std::size_t variant) const {
  return variant == baseline_ || task_.variants[variant].origin == task_.baseline;
}

void Examination::before_timing() {
  if (active_.empty()) return;
  checker_.emplace(new_checker());
  if (const auto failure = run_reference()) {  // the variants can still check each other
    observe({.subject = reference_steps, .failure = *failure});
    reference_.reset();
  }
  for (const std::size_t i : order_of_answering()) attempt(i, [&] { check_first(i); });
  dissenters_.clear();
}

void Examination::check_first(std::size_t variant) {
  Runnable& runnable = active_.at(variant);
  Measurements& measured = measurements_[variant];
  const Task::Variant& checked = task_.variants[variant];
  runner_.workspace().restore();
  for (const auto& [name, value] :
       compute_figures(runner_, checked.work_from_buffers, checked.buffers)) {
    if (value >= 0) measured.work.named(name) = value;
  }
  if (runnable.traits.runs_host_code) runner_.make_first_call(runnable);
  runner_.capture_one_run(runnable);
  for (std::size_t k = 0; k < measured.kernels.size(); ++k)
    measured.kernels[k].occupancy = runnable.steps[k]->occupancy();
  Comparison comparison{.wrong = run_checked(runnable, 0)};
  if (runnable.traits.runs_host_code) read_launched_kernels(runner_, runnable, measured);
  if (!comparison.wrong) {
    comparison = compare_and_keep_answer(variant, /*with_decoys=*/true);
    const bool is_exact = comparison.max_error == 0 && !comparison.wrong &&
                          checked.reference.empty() && checked.buffers.indices.empty();
    if (check_at_ == 0)
      measured.accuracy = checker_->accuracy_of(runnable, checked.rules, is_exact);
    if (!checked.reference.empty() && measured.accuracy &&
        std::isinf(measured.accuracy->relative_error)) {
      comparison.weakness = {
          "its error against the experiment's answer is infinite, and its own reference hides "
          "that; if both overflow, use smaller inputs or a wider type"};
    }
  }
  for (const auto& step : runnable.steps) {
    if (const std::string doubt = comparison.wrong ? step->doubt() : ""; !doubt.empty())
      *comparison.wrong += "; " + doubt;
  }
  if (comparison.wrong && comparison.against)
    comparison.agrees_with = find_agreeing_dissenter(runnable);
  observe(observation_of(variant, Check::before_timing, comparison));
  if (comparison.wrong) return;
  const auto unaided = checker_->run_without_head_start(runnable, task_.variants[variant].rules,
                                                        [&] { launch_for_check(runnable, 0); });
  if (unaided) observe(observation_of(variant, Check::without_head_start, *unaided));
  if (active_.contains(variant)) runner_.capture_for_timing(runnable);
}

// Variants that differ from the baseline and agree with each other point to a faulty baseline.
std::optional<std::size_t> Examination::find_agreeing_dissenter(const Runnable& runnable) try {
  constexpr std::size_t max_dissenters = 3;
  const Task::Variant& variant = task_.variants[runnable.owner.variant];
  for (Checker& dissenter : dissenters_) {
    const Comparison comparison = dissenter.compare(runnable, variant.rules, /*with_decoys=*/false);
    if (!comparison.wrong) return comparison.against;
  }
  if (dissenters_.size() < max_dissenters)
    dissenters_.emplace_back(new_checker())
        .keep_as_answer(runnable, variant.rules, variant.name, true);
  return std::nullopt;
} catch (const backend::Unsupported&) {  // the device has no room for another copy of the outputs
  return std::nullopt;
}

void Examination::after_timing() {
  if (!checker_) return;
  Workspace& workspace = runner_.workspace();
  workspace.restore();
  runner_.check_guard_zones(several_variants);
  if (const Regions changed = workspace.find_changes(); !changed.empty()) {
    runner_.announce(several_variants);
    // If any variant may write a region, the repeat, one run at a time, shows whether another does.
    const auto checked = std::ranges::find_if(changed, [&](std::size_t region) {
      return std::ranges::all_of(active_, [&](const auto& entry) {
        return task_.variants[entry.first].compares_elements_of(region);
      });
    });
    if (checked == changed.end())
      throw ScratchWrite(fmt::format("a timed run changed '{}'", workspace.name(*changed.begin())));
    throw OutOfBoundsWrite(
        fmt::format("a timed run changed '{}', which the checked run left alone; look for a race, "
                    "or a write that depends on an earlier call",
                    workspace.name(*checked)));
  }
  workspace.refill_guards(poisons[1]);
  for (const std::size_t i : order_of_answering()) attempt(i, [&] { check_again(i); });
  workspace.refill_guards(poisons[2]);
  // New inputs may be outside what `setup`, the reference or an expression takes, which is no
  // variant's fault.
  Check check = Check::new_inputs;
  try {
    check_all_on_new_inputs();
    check = Check::replay;
    if (task_.sampling.detects_replays && check_at_ == 0) look_for_replays();
  } catch (const backend::Unsupported& error) {
    observe({nobody, check, Outcome::could_not_run, {.reason = error.what()}});
  } catch (const BadElement& error) {
    observe({nobody, check, Outcome::could_not_run, {.reason = error.problem()}});
  }
}

// The figures for `show` come from this run, because the variant is warmed up by now.
void Examination::check_again(std::size_t variant) {
  Runnable& runnable = active_.at(variant);
  const std::vector<Rule>& rules = task_.variants[variant].rules;
  Comparison comparison{.wrong = run_checked(runnable, 1)};
  if (!comparison.wrong) {
    measurements_[variant].shows =
        compute_figures(runner_, task_.shows, task_.variants[variant].buffers);
    if (runnable.traits.runs_host_code)
      first_outputs_.try_emplace(variant, runner_, runnable, rules);
    comparison = compare(runnable, rules, /*with_decoys=*/false);
  }
  if (!comparison.wrong && runnable.traits.runs_host_code) {
    // Host code might treat samples in a way of its own, so one run is prepared exactly as they
    // are.
    const auto run_as_sample = [&] {
      runner_.stage(runnable);
      runner_.run_graph(runnable);
    };
    comparison = {checker_->run_and_find_defect(runnable, rules, poisons[0], run_as_sample)};
    if (!comparison.wrong) comparison = compare(runnable, rules, /*with_decoys=*/false);
  }
  observe(observation_of(variant, Check::after_timing, comparison));
}

// The graph is, after the first check, the very one that is timed.
void Examination::launch_for_check(Runnable& runnable, int check_number) {
  // What a kernel shows of itself, such as its cycles, must be of the cache that it is timed in.
  if (!task_.shows.empty()) runner_.device().evict_cache(runner_.workspace().all_memory());
  runner_.device().perturb_state(check_number);
  runner_.run_graph(runnable);
}

std::optional<std::string> Examination::run_checked(Runnable& runnable, int check_number) {
  return checker_->run_and_find_defect(runnable, task_.variants[runnable.owner.variant].rules,
                                       poisons.at(check_number),
                                       [&] { launch_for_check(runnable, check_number); });
}

Comparison Examination::compare(const Runnable& runnable, std::span<const Rule> rules,
                                bool with_decoys) {
  Comparison comparison = checker_->compare(runnable, rules, with_decoys);
  if (comparison.wrong && task_.variants[runnable.owner.variant].reference.empty())
    return comparison;
  Comparison own = own_checks_.compare(runnable, rules, with_decoys);
  if (!comparison.wrong) {
    comparison.merge(std::move(own));
  } else if (own_checks_.has_failed(runnable.owner.variant)) {
    return {};  // its own reference may have been meant to answer for that buffer
  }
  return comparison;
}

// If the baseline has failed, no other variant gives the answer in its place.
Comparison Examination::compare_and_keep_answer(std::size_t variant, bool with_decoys) {
  const Runnable& runnable = active_.at(variant);
  const Task::Variant& checked = task_.variants[variant];
  Comparison comparison = compare(runnable, checked.rules, with_decoys);
  const Status baseline = baseline_ < statuses_.size() ? statuses_[baseline_] : Status::skipped;
  if (!comparison.wrong && !is_failure(baseline))
    checker_->keep_as_answer(runnable, checked.rules, checked.name, is_baseline(variant));
  return comparison;
}

Examination::OtherRun Examination::check_other(Runnable& runnable, std::span<const Rule> rules,
                                               const std::function<void()>& run) {
  OtherRun result{checker_->run_and_find_defect(runnable, rules, poisons[0], run),
                  checksum_of_outputs(runner_, runnable, rules)};
  if (!result.wrong) result.wrong = compare(runnable, rules, false).wrong;
  return result;
}

void Examination::observe(Observation seen) {
  seen.check_at = check_at_;
  if (const std::size_t i = seen.subject.variant;
      seen.subject.is_variant() && seen.outcome == Outcome::failed && statuses_[i] == Status::ok) {
    statuses_[i] = seen.failure.status;
    auto failed = active_.extract(i);
    if (seen.comparison.needed_tolerance) near_misses_.insert(std::move(failed));
  }
  evidence_.push_back(std::move(seen));
}

// Runs one step of a variant's checks, which may find that the variant cannot run here.
void Examination::attempt(std::size_t variant, const std::function<void()>& step) {
  try {
    step();
  } catch (const backend::Unsupported& error) {
    observe({.subject = variant_at(variant), .failure = error.failure()});
    runner_.device().collect_ns();
    runner_.workspace().find_changes();
  }
}

}  // namespace gpuexp::measure
