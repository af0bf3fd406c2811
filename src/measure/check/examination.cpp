#include "measure/check/examination.h"

#include <algorithm>

#include "measure/check/show_columns.h"
#include "measure/timing/launched_kernels.h"

namespace gpuexp::measure {
namespace {

// Only host code can keep a result from one run to the next, so only for host code are inputs that
// are not random changed.
InputSet new_inputs_for(const Task& task) {
  const auto is_random = [](const std::optional<Contents>& init) {
    const auto* program = init ? std::get_if<expr::Program>(&*init) : nullptr;
    return program != nullptr && expr::is_random(*program);
  };
  const auto may_keep_results = [](const Task::Variant& variant) {
    return variant.steps.traits.runs_host_code && !variant.steps.obstacle;
  };
  if (std::ranges::any_of(task.buffers, is_random, &Buffer::init) ||
      std::ranges::any_of(task.symbols, is_random, &Symbol::init))
    return InputSet::reseeded;
  return std::ranges::any_of(task.variants, may_keep_results) ? InputSet::halved : InputSet::first;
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
      new_inputs_(new_inputs_for(task_)),
      baseline_(task_.index_of(task_.baseline)) {
  for (std::size_t i = 0; i < task_.variants.size(); ++i) {
    const Task::Variant& variant = task_.variants[i];
    if (statuses_[i] != Status::ok || variant.role == Role::instrumented) continue;
    attempt(i, [&] { active_[i] = runner_.load(variant_at(i), variant.steps, variant.cache); });
  }
  reference_ = load_helper(reference_steps, task_.reference);
  setup_ = load_helper(setup_steps, task_.setup);
  const auto failure = run_setup();
  if (failure) observe({.subject = setup_steps, .failure = *failure});
  is_set_up_ = task_.setup.empty() || (setup_ && !failure);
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

std::optional<Failure> Examination::run_setup() {
  if (!setup_) return std::nullopt;
  try {
    runner_.run_setup(*setup_);
  } catch (const backend::Unsupported& error) {
    return error.failure();
  }
  runner_.check_guard_zones(setup_steps);
  runner_.workspace().adopt_changes();
  return std::nullopt;
}

// The reference gives the answer for each buffer that some variant compares with it.
std::optional<Failure> Examination::run_reference() {
  if (!reference_) return std::nullopt;
  std::vector<Rule> rules(task_.buffers.size(), {.as = Rule::As::skip});
  for (const Task::Variant& variant : task_.variants) {
    for (std::size_t buffer = 0; buffer < rules.size() && !variant.steps.obstacle; ++buffer) {
      const Rule& rule = variant.rules[buffer];
      if (rule.as != Rule::As::skip && !rule.answer) rules[buffer] = rule;
    }
  }
  try {
    const auto run = [&] { runner_.run_untimed(*reference_); };
    if (const auto defect = checker_->run_and_find_defect(*reference_, rules, poisons[0], run))
      return Failure{Status::wrong, *defect};
  } catch (const backend::Unsupported& error) {
    runner_.workspace().find_changes();
    return error.failure();
  }
  checker_->keep_as_answer(*reference_, rules, "the reference", /*answers_for_all=*/true);
  return std::nullopt;
}

// Where no reference gives the answer, the first variant that can does: the baseline as it was at
// another revision, then the baseline, then the rest.
std::vector<std::size_t> Examination::order_of_answering() const {
  std::vector<std::size_t> order;
  for (const auto& [i, runnable] : active_) order.push_back(i);
  std::ranges::stable_partition(order, [&](std::size_t i) { return is_baseline(i); });
  return order;
}

// The baseline at another revision counts too.
bool Examination::is_baseline(std::size_t variant) const {
  return variant == baseline_ || task_.variants[variant].origin == task_.baseline;
}

void Examination::before_timing() {
  if (active_.empty()) return;
  checker_.emplace(runner_, InputSet::first);
  if (const auto failure = run_reference()) {  // the variants can still check each other
    observe({.subject = reference_steps, .failure = *failure});
    reference_.reset();
  }
  for (const std::size_t i : order_of_answering()) attempt(i, [&] { check_first(i); });
}

void Examination::check_first(std::size_t variant) {
  Runnable& runnable = active_.at(variant);
  Measurements& measured = measurements_[variant];
  runner_.capture_one_run(runnable);
  for (std::size_t k = 0; k < measured.kernels.size(); ++k)
    measured.kernels[k].occupancy = runnable.steps[k]->occupancy();
  Comparison comparison{.wrong = run_checked(runnable, 0)};
  if (runnable.traits.runs_host_code) read_launched_kernels(runner_, runnable, measured);
  if (!comparison.wrong) comparison = compare_and_keep_answer(variant, /*with_decoys=*/true);
  observe(variant, Check::before_timing, comparison);
  if (!comparison.wrong) runner_.capture_for_timing(runnable);
}

void Examination::after_timing() {
  if (!checker_) return;
  Workspace& workspace = runner_.workspace();
  workspace.restore();
  runner_.check_guard_zones(several_variants);
  if (!workspace.find_changes().empty()) {
    runner_.announce(several_variants);
    throw OutOfBoundsWrite("a timed run changed memory that the checked run left alone");
  }
  workspace.refill_guards(poisons[1]);
  for (const std::size_t i : order_of_answering()) attempt(i, [&] { check_again(i); });
  workspace.refill_guards(poisons[2]);
  if (const auto obstacle = check_all_on_new_inputs())
    observe({nobody, Check::new_inputs, Outcome::could_not_run, {.reason = *obstacle}});
}

// The figures for `show` come from this run, because the variant is warmed up by now.
void Examination::check_again(std::size_t variant) {
  Runnable& runnable = active_.at(variant);
  const std::vector<Rule>& rules = task_.variants[variant].rules;
  Comparison comparison{.wrong = run_checked(runnable, 1)};
  if (!comparison.wrong) {
    measurements_[variant].shows = work_out_shows(runner_);
    if (runnable.traits.runs_host_code) first_checksums_[variant] = checksum_of(runnable, rules);
    comparison = checker_->compare(runnable, rules, /*with_decoys=*/false);
  }
  observe(variant, Check::after_timing, comparison);
}

// Gives the reason if the check cannot be made. The new inputs may be outside what `setup`, the
// reference or an expression takes, which is no variant's fault.
std::optional<std::string> Examination::check_all_on_new_inputs() try {
  std::vector<std::size_t> order = order_of_answering();
  if (order.empty() && near_misses_.empty()) return std::nullopt;
  if (new_inputs_ != InputSet::first) {
    checker_.emplace(runner_, new_inputs_);
    if (auto obstacle = switch_to(new_inputs_)) return obstacle;
    if (const auto failure = run_reference()) return "the reference failed: " + failure->reason;
    if (reference_) overwrite_leftovers(*reference_);
  }
  for (const auto& [i, runnable] : near_misses_) order.push_back(i);
  const std::size_t undeferred = order.size();
  for (std::size_t k = 0; k < order.size(); ++k) {
    const std::size_t i = order[k];
    attempt(i, [&] {
      if (!check_on_new_inputs(i, /*may_defer=*/k + 1 < undeferred)) order.push_back(i);
    });
  }
  return std::nullopt;
} catch (const BadElement& error) {
  return error.problem();
}

// Gives false if the variant should be checked after the others. An output that has not changed
// with the inputs may be a kept result, and must not become the others' answer.
bool Examination::check_on_new_inputs(std::size_t variant, bool may_defer) {
  const bool is_near_miss = near_misses_.contains(variant);
  Runnable& runnable = (is_near_miss ? near_misses_ : active_).at(variant);
  const std::vector<Rule>& rules = task_.variants[variant].rules;
  const bool runs_host_code = runnable.traits.runs_host_code;
  // `setup` has run again, and may have allocated anew what the graph points to.
  if (runs_host_code && task_.setup.traits.runs_host_code) runner_.capture_one_run(runnable);
  Comparison comparison{.wrong = run_checked(runnable, 2)};
  const bool defer = !comparison.wrong && may_defer && !is_near_miss && runs_host_code &&
                     checksum_of(runnable, rules) == first_checksums_.at(variant);
  if (!comparison.wrong && !defer) {
    comparison = is_near_miss ? checker_->compare(runnable, rules, /*with_decoys=*/false)
                              : compare_and_keep_answer(variant, /*with_decoys=*/false);
  }
  overwrite_leftovers(runnable);
  if (defer) return false;
  if (!comparison.wrong && runs_host_code && runnable.single_run_graph) {
    // Several runs in a row hide a result that comes one call late.
    runnable.graph = std::move(runnable.single_run_graph);
    return check_on_new_inputs(variant, /*may_defer=*/false);
  }
  if (is_near_miss) comparison.against.reset();  // a wrong variant confirms or disputes no rival
  observe(variant, Check::new_inputs, comparison);
  return true;
}

// Gives the reason if `setup` fails on those inputs. Throws BadElement.
std::optional<std::string> Examination::switch_to(InputSet inputs) {
  runner_.workspace().switch_inputs(inputs);
  const auto failure = run_setup();
  return failure ? std::optional("setup failed: " + failure->reason) : std::nullopt;
}

// Host code has memory that gpuexp cannot restore. After a run on the first inputs, that memory
// holds nothing that could help the next variant with the new ones.
void Examination::overwrite_leftovers(const Runnable& runnable) {
  if (!runnable.traits.runs_host_code || new_inputs_ == InputSet::first) return;
  switch_to(InputSet::first);
  runner_.workspace().restore();
  runner_.run_untimed(runnable);
  runner_.workspace().find_changes();
  switch_to(new_inputs_);
}

// Runs the variant through its graph, which after the first check is the very one that is timed.
std::optional<std::string> Examination::run_checked(Runnable& runnable, int check_number) {
  const auto run = [&] {
    // What a kernel shows of itself, such as its cycles, must be of the cache that it is timed in.
    if (!task_.shows.empty()) runner_.device().evict_cache(runner_.workspace().all_memory());
    runner_.device().perturb_state(check_number);
    runner_.run_graph(runnable);
  };
  return checker_->run_and_find_defect(runnable, task_.variants[runnable.owner.variant].rules,
                                       poisons.at(check_number), run);
}

// If the baseline has failed, no other variant gives the answer in its place.
Comparison Examination::compare_and_keep_answer(std::size_t variant, bool with_decoys) {
  const Runnable& runnable = active_.at(variant);
  const Task::Variant& checked = task_.variants[variant];
  Comparison comparison = checker_->compare(runnable, checked.rules, with_decoys);
  const Status baseline = baseline_ < statuses_.size() ? statuses_[baseline_] : Status::skipped;
  if (!comparison.wrong && !is_failure(baseline))
    checker_->keep_as_answer(runnable, checked.rules, checked.name, is_baseline(variant));
  return comparison;
}

Examination::OtherRun Examination::check_other(Runnable& runnable, std::span<const Rule> rules,
                                               const std::function<void()>& run) {
  OtherRun result{checker_->run_and_find_defect(runnable, rules, poisons[0], run),
                  checksum_of(runnable, rules)};
  if (!result.wrong) result.wrong = checker_->compare(runnable, rules, false).wrong;
  return result;
}

double Examination::checksum_of(const Runnable& runnable, std::span<const Rule> rules) {
  double sum = 0;
  for (const std::size_t i : runnable.changes) {
    if (i < rules.size() && rules[i].as != Rule::As::skip)
      sum += runner_.device().tally(backend::Checksum{runner_.workspace().live(i)}).sum;
  }
  return sum;
}

void Examination::observe(std::size_t variant, Check check, Comparison comparison) {
  observe({.subject = variant_at(variant),
           .check = check,
           .outcome = comparison.wrong ? Outcome::failed : Outcome::passed,
           .failure = {Status::wrong, comparison.wrong.value_or("")},
           .comparison = std::move(comparison),
           .inputs_differed = new_inputs_ != InputSet::first});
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
