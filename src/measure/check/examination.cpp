#include "measure/check/examination.h"

#include <fmt/core.h>

#include <algorithm>

#include "core_types/to_string.h"
#include "measure/check/show_columns.h"
#include "measure/failures.h"
#include "measure/timing/launched_kernels.h"
#include "results/judge.h"

namespace gpuexp::measure {
namespace {

constexpr auto either = " (either may be at fault; `reference` or `equals` would tell)";

// Only host code can keep something from one run to the next, so only for that are fixed inputs
// changed.
Draw second_draw_of(const Task& task) {
  const auto is_random = [](const std::optional<Contents>& init) {
    const auto* program = init ? std::get_if<expr::Program>(&*init) : nullptr;
    return program != nullptr && expr::is_random(*program);
  };
  if (std::ranges::any_of(task.buffers, is_random, &Buffer::init) ||
      std::ranges::any_of(task.symbols, is_random, &Symbol::init))
    return Draw::reseeded;
  return has_host_variant(task) ? Draw::halved : Draw::first;
}

// Up, to one digit.
double rounded_up(double tolerance) {
  const double unit = std::pow(10, std::floor(std::log10(tolerance)));
  return (std::floor(tolerance / unit) + 1) * unit;
}

std::string advice_on(const Shortfall& shortfall) {
  if (shortfall.rtol > 0.5) return "which is of the size of the answer itself";
  const std::string rtol = shortfall.rtol.value_or(1) > 0.1
                               ? ""
                               : fmt::format("`rtol: {:.1g}` or ", rounded_up(*shortfall.rtol));
  return fmt::format("and if that is only rounding, {}`atol: {:.1g}` would pass", rtol,
                     rounded_up(shortfall.atol));
}

}  // namespace

Examination::Examination(Runner& runner, const Failures& failures, results::Point& record)
    : runner_(runner),
      task_(runner.task()),
      failures_(failures),
      record_(record),
      second_draw_(second_draw_of(task_)),
      standings_(record.rows.size()) {
  for (std::size_t i = 0; i < record_.rows.size(); ++i) {
    if (record_.rows[i].status != Status::ok) continue;
    attempt(i, [&] {
      field_[i] =
          runner_.load(static_cast<Owner>(i), task_.variants[i].steps.calls, record_.rows[i].cache);
    });
  }
  reference_ = load_helper(reference_steps, task_.reference);
  setup_ = load_helper(setup_steps, task_.setup);
  if (const auto failure = run_setup()) {
    fail_all(record_, {failure->status, "setup: " + failure->reason});
    field_.clear();
    is_set_up_ = false;
  }
}

Examination::Helper Examination::load_helper(Owner owner, const Steps& steps) {
  if (failures_.contains(owner)) return failures_.at(owner);
  if (steps.obstacle) return *steps.obstacle;
  try {
    return runner_.load(owner, steps.calls);
  } catch (const backend::Unsupported& error) {
    return error.failure();
  }
}

std::optional<Failure> Examination::run_setup() {
  if (task_.setup.empty()) return std::nullopt;
  if (const auto* failure = std::get_if<Failure>(&setup_)) return *failure;
  try {
    runner_.run_setup(std::get<Runnable>(setup_));
  } catch (const backend::Unsupported& error) {
    return error.failure();
  }
  runner_.refuse_stray_writes(setup_steps);
  runner_.workspace().adopt_changes();
  return std::nullopt;
}

// The reference answers for each buffer that some variant compares with it.
std::optional<Failure> Examination::run_reference() {
  if (task_.reference.empty()) return std::nullopt;
  if (const auto* failure = std::get_if<Failure>(&reference_)) return *failure;
  std::vector<Rule> rules(task_.buffers.size(), {.as = Rule::As::skip});
  for (const Task::Variant& variant : task_.variants) {
    for (std::size_t buffer = 0; buffer < rules.size() && !variant.steps.obstacle; ++buffer) {
      const Rule& rule = variant.rules[buffer];
      if (rule.as != Rule::As::skip && !rule.answer) rules[buffer] = rule;
    }
  }
  auto& reference = std::get<Runnable>(reference_);
  try {
    const auto run = [&] { runner_.run_untimed(reference); };
    if (const auto defect = checker_->run_and_find_defect(reference, rules, poisons[0], run))
      return Failure{Status::wrong, *defect};
  } catch (const backend::Unsupported& error) {
    runner_.workspace().find_changes();
    return error.failure();
  }
  checker_->take_reference(reference, rules, "the reference", true);
  return std::nullopt;
}

// Either way the variants can still check each other.
void Examination::note_failed_reference(const Failure& failure) {
  reference_ = failure;
  // As on the CPU device. But what Python lacks, the user can install.
  if (failure.status == Status::skipped && !has_python(task_.reference.calls)) return;
  record_.reference_failed = failure.status != Status::skipped;
  for (const auto& [i, runnable] : field_) {
    record_.rows[i].notes.push_back(
        fmt::format("unchecked against the reference, which gave no answer ({}): {}",
                    name_of(failure.status), failure.reason));
  }
}

// Where no reference answers, the first variant that can does: the baseline as it was at another
// revision, then the baseline, then the rest.
std::vector<std::size_t> Examination::order_of_answering() const {
  std::vector<std::size_t> order;
  for (const auto& [i, runnable] : field_) order.push_back(i);
  std::ranges::stable_partition(order, [&](std::size_t i) { return leads(i); });
  return order;
}

bool Examination::leads(std::size_t row) const {
  const auto baseline = std::ranges::find(record_.rows, record_.baseline, &results::Row::name);
  const std::string& name = record_.rows[row].name;
  return baseline != record_.rows.end() && (name == baseline->name || name == baseline->baseline);
}

void Examination::before_timing() {
  if (field_.empty()) return;
  checker_.emplace(runner_, Draw::first);
  if (const auto failure = run_reference()) note_failed_reference(*failure);
  for (const std::size_t i : order_of_answering()) attempt(i, [&] { check_first(i); });
  for (const auto& [i, support] : support_) {
    Standing& standing = standings_[i];
    if (standing.checked || (!support.strong && !support.weak)) continue;
    standing.checked = true;
    if (!support.strong && !standing.weakness) standing.weakness = support.weak;
  }
  write_standings();
}

void Examination::check_first(std::size_t row) {
  Runnable& runnable = field_.at(row);
  runner_.record(runnable);
  auto& kernels = record_.rows[row].kernels;
  for (std::size_t k = 0; k < kernels.size(); ++k)
    kernels[k].occupancy = runnable.steps[k]->occupancy();
  const auto defect = run_checked(runnable, 0);
  if (runnable.has_host_code) read_kernels(runner_, runnable, record_.rows[row]);
  if (defect) return reject(row, *defect);
  const CheckResult result = compare_and_answer(row, /*with_strength=*/true);
  record_.rows[row].max_error = result.max_error;
  record_.rows[row].needs_check = result.lacks_answer;
  if (result.wrong) return reject(row, *result.wrong + (result.against >= 0 ? either : ""), result);
  standings_[row] = {result.max_error && !result.lacks_answer, result.weakness};
  runner_.record_for_timing(runnable);
}

void Examination::after_timing() {
  if (!checker_) return;
  Workspace& workspace = runner_.workspace();
  workspace.restore();
  runner_.refuse_stray_writes(several_variants);
  if (!workspace.find_changes().empty()) {
    runner_.announce(several_variants);
    throw StrayWrite("a timed run changed memory that the checked run left alone");
  }
  workspace.refill_guards(poisons[1]);
  for (const std::size_t i : order_of_answering()) attempt(i, [&] { check_again(i); });
  workspace.refill_guards(poisons[2]);
  check_second_draw();
  write_standings();
  for (const auto& [i, runnable] : near_misses_) {
    const Shortfall& shortfall = *standings_[i].shortfall;
    record_.rows[i].reason +=
        fmt::format("; the largest error is {:.3g}, {}", shortfall.atol, advice_on(shortfall));
  }
}

// The figures for `show` come from this run, because it is warmed up.
void Examination::check_again(std::size_t row) {
  Runnable& runnable = field_.at(row);
  CheckResult result{.wrong = run_checked(runnable, 1)};
  if (!result.wrong) {
    record_.rows[row].shows = work_out_shows(runner_);
    standings_[row].checksum = checksum_of(runnable);
    result = checker_->compare(runnable, task_.variants[row].rules, /*with_strength=*/false);
    record_.rows[row].max_error = std::max(record_.rows[row].max_error, result.max_error);
  }
  if (!result.wrong) return;
  reject(row,
         "right at first, but not after timing (a race, a stray read, or an output that it reads "
         "and so needs `init`): " +
             *result.wrong,
         result);
}

void Examination::check_second_draw() {
  std::vector<std::size_t> order = order_of_answering();
  if (order.empty() && near_misses_.empty()) return;
  support_.clear();
  if (second_draw_ != Draw::first) {
    checker_.emplace(runner_, second_draw_);
    if (!switch_to(second_draw_)) return;
    if (const auto* reference = std::get_if<Runnable>(&reference_)) {
      // These inputs may be outside what it takes, which is no variant's fault.
      if (run_reference()) return;
      overwrite_leftovers(*reference);
    }
  }
  for (const auto& [i, runnable] : near_misses_) order.push_back(i);
  const std::size_t first_turns = order.size();
  try {
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
      const std::size_t i = order[turn];
      attempt(i, [&] {
        if (!check_redrawn(i, turn + 1 < first_turns)) order.push_back(i);
      });
    }
  } catch (const BadElement&) {  // in an `equals`, which only these inputs reach
    return;
  }
  for (const auto& [i, support] : support_) {
    if (!support.disputed || support.strong || support.weak) continue;
    standings_[i].checked = false;
    record_.rows[i].needs_check = true;
  }
}

// False if it should come back after the others: an output that has not changed with the inputs may
// be a kept one, and must not become their answer.
bool Examination::check_redrawn(std::size_t row, bool may_defer) {
  const bool is_near_miss = near_misses_.contains(row);
  Runnable& runnable = (is_near_miss ? near_misses_ : field_).at(row);
  if (runnable.has_host_code &&
      has_host_code(task_.setup.calls)) {  // which may have allocated anew
    runner_.record(runnable);
  }
  CheckResult result{.wrong = run_checked(runnable, 2)};
  const bool defer = !result.wrong && may_defer && !is_near_miss && runnable.has_host_code &&
                     checksum_of(runnable) == standings_[row].checksum;
  if (!result.wrong && !defer) {
    result = is_near_miss ? checker_->compare(runnable, task_.variants[row].rules, false)
                          : compare_and_answer(row, /*with_strength=*/false);
  }
  overwrite_leftovers(runnable);
  if (!result.wrong && !defer && runnable.has_host_code && runnable.single) {
    // Several runs in a row hide a result that comes one call late.
    runnable.bracket = std::move(runnable.single);
    return check_redrawn(row, /*may_defer=*/false);
  }
  if (is_near_miss && result.shortfall) {
    Shortfall& shortfall = *standings_[row].shortfall;
    shortfall.atol = std::max(shortfall.atol, result.shortfall->atol);
    if (shortfall.rtol) shortfall.rtol = std::max(shortfall.rtol, result.shortfall->rtol);
  } else if (!is_near_miss && result.wrong) {
    const char* cause = runnable.has_host_code
                            ? "a result kept from an earlier call, leftovers in its own memory, or "
                              "work that was not captured"
                            : "rounding, a race, a stray read, or an output that needs `init`";
    record_.rows[row].max_error = std::max(record_.rows[row].max_error, result.max_error);
    reject(row,
           fmt::format(
               "right at first, but not {} ({}): {}{}",
               second_draw_ == Draw::first ? "in the last check" : "on a second draw of the inputs",
               cause, *result.wrong, result.against >= 0 ? either : ""),
           result);
  }
  return !defer;
}

bool Examination::switch_to(Draw draw) {
  try {
    runner_.workspace().redraw(draw);
  } catch (const BadElement&) {  // in an `init`, which only these random numbers reach
    return false;
  }
  return !run_setup();
}

// Host code has memory that gpuexp cannot restore. A run on the first draw leaves nothing there
// that could help the next variant with the second.
void Examination::overwrite_leftovers(const Runnable& runnable) {
  if (!runnable.has_host_code || second_draw_ == Draw::first) return;
  switch_to(Draw::first);
  runner_.workspace().restore();
  runner_.run_untimed(runnable);
  runner_.workspace().find_changes();
  switch_to(second_draw_);
}

// Through its bracket, which after the first check is the very one that is timed.
std::optional<std::string> Examination::run_checked(Runnable& runnable, int check) {
  const auto run = [&] {
    // What a kernel shows of itself, such as its cycles, must be of the cache that it is timed in.
    if (!task_.shows.empty()) runner_.device().evict_cache(runner_.workspace().all_memory());
    runner_.device().perturb_state(check);
    runner_.run_alone(runnable);
  };
  return checker_->run_and_find_defect(runnable, task_.variants[runnable.owner].rules,
                                       poisons.at(check), run);
}

// If the baseline fails, nothing stands in for it.
CheckResult Examination::compare_and_answer(std::size_t row, bool with_strength) {
  const Runnable& runnable = field_.at(row);
  const std::vector<Rule>& rules = task_.variants[row].rules;
  CheckResult result = checker_->compare(runnable, rules, with_strength);
  if (result.against >= 0 && std::cmp_not_equal(result.against, row)) {
    Support& support = support_[result.against];
    if (result.wrong) {
      support.disputed = true;
    } else if (!result.lacks_answer && result.weakness) {
      support.weak = result.weakness;
      if (!support.weak->of_data)
        support.weak->why.insert(0, "only " + record_.rows[row].name + " confirms it, and there ");
    } else {
      support.strong |= !result.lacks_answer;
    }
  }
  const auto baseline = std::ranges::find(record_.rows, record_.baseline, &results::Row::name);
  if (!result.wrong && (baseline == record_.rows.end() || !results::has_failed(*baseline)))
    checker_->take_reference(runnable, rules, record_.rows[row].name, leads(row));
  return result;
}

Examination::Outcome Examination::check_other(Runnable& runnable, std::span<const Rule> rules,
                                              const std::function<void()>& run) {
  Outcome outcome{checker_->run_and_find_defect(runnable, rules, poisons[0], run),
                  checksum_of(runnable, rules)};
  if (!outcome.wrong) outcome.wrong = checker_->compare(runnable, rules, false).wrong;
  return outcome;
}

double Examination::checksum_of(const Runnable& runnable) {
  return runnable.has_host_code ? checksum_of(runnable, task_.variants[runnable.owner].rules) : 0;
}

double Examination::checksum_of(const Runnable& runnable, std::span<const Rule> rules) {
  double sum = 0;
  for (const std::size_t i : runnable.changes) {
    if (i < rules.size() && rules[i].as != Rule::As::skip)
      sum += runner_.device().tally(backend::Checksum{runner_.workspace().live(i)}).sum;
  }
  return sum;
}

void Examination::reject(std::size_t row, const std::string& reason, const CheckResult& result) {
  fail(record_.rows[row], {Status::wrong, reason});
  standings_[row].shortfall = result.shortfall;
  auto taken = field_.extract(row);
  if (result.shortfall) near_misses_.insert(std::move(taken));
}

// Takes the variant out if it cannot run here.
void Examination::attempt(std::size_t row, const std::function<void()>& step) {
  try {
    step();
  } catch (const backend::Unsupported& error) {
    if (record_.rows[row].status == Status::ok) fail(record_.rows[row], error.failure());
    field_.erase(row);
    runner_.device().collect_ns();
    runner_.workspace().find_changes();
  }
}

void Examination::write_standings() {
  for (const auto& [i, runnable] : field_) {
    results::Row& row = record_.rows[i];
    const Standing& standing = standings_[i];
    row.checked = standing.checked;
    row.needs_check &= !row.checked;
    row.weak = row.checked && standing.weakness ? standing.weakness->why : "";
    if (!row.checked) row.max_error.reset();
  }
}

bool Examination::is_weak_by_data(std::size_t row) const {
  return standings_[row].weakness && standings_[row].weakness->of_data;
}

}  // namespace gpuexp::measure
