#include "measure/measure_point.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/checker.h"
#include "measure/rows.h"
#include "measure/sampler.h"
#include "measure/shows.h"
#include "results/judge.h"
#include "values/words.h"

namespace gpuexp::measure {
namespace {

void fail(results::Row& row, Failure failure) {
  row.status = failure.status;
  row.reason = std::move(failure.reason);
  row.checked = false;
  row.samples_ns.clear();
  row.shows.clear();
}

void fail_all(results::Point& record, const Failure& failure) {
  for (results::Row& row : record.rows) {
    if (row.status == Status::ok) fail(row, failure);
  }
}

class Trial {
 public:
  Trial(Bench& bench, const compile::Modules& modules, const Failures& failures,
        results::Point& record)
      : bench_(bench),
        point_(bench.point()),
        modules_(modules),
        failures_(failures),
        record_(record),
        checker_(bench) {}

  void run(const Counters& counters) {
    bind_variants();
    auto reference = bind_helper(reference_steps, point_.reference);
    if (const auto failure = run_setup())
      return fail_all(record_, {failure->status, "setup: " + failure->reason});
    if (!point_.reference.empty()) run_reference(reference);
    check_before();
    sample(bench_, field_, failures_.contains(several_variants), record_);
    check_after();
    if (!counters.metrics.empty()) count(counters);
  }

 private:
  using Helper = std::variant<Contender, Failure>;

  void bind_variants() {
    for (std::size_t i = 0; i < record_.rows.size(); ++i) {
      if (record_.rows[i].status != Status::ok) continue;
      field_.emplace(i, bench_.bind(static_cast<Actor>(i), point_.variants[i].calls,
                                    point_.variants[i].cache));
    }
  }

  Helper bind_helper(Actor actor, std::span<const plan::Call> steps) {
    if (failures_.contains(actor)) return failures_.at(actor);
    if (auto obstacle = find_obstacle(point_, steps, modules_)) return *obstacle;
    return bench_.bind(actor, steps);
  }

  std::optional<Failure> run_helper(const Helper& helper) {
    if (const auto* failure = std::get_if<Failure>(&helper)) return *failure;
    try {
      bench_.run_untimed(std::get<Contender>(helper));
      return std::nullopt;
    } catch (const device::Unsupported& error) {
      recover();
      return Failure{Status::skipped, error.what()};
    }
  }

  std::optional<Failure> run_setup() {
    if (point_.setup.empty()) return std::nullopt;
    if (auto failure = run_helper(bind_helper(setup_steps, point_.setup))) return failure;
    bench_.refuse_stray_writes(setup_steps);
    bench_.workspace().adopt_changes();
    return std::nullopt;
  }

  // The reference answers for each buffer that some variant compares with it.
  void run_reference(Helper& reference) {
    std::vector<plan::Rule> rules(point_.buffers.size(), {.as = plan::Rule::As::skip});
    for (const auto& [i, contender] : field_) {
      for (std::size_t buffer = 0; buffer < rules.size(); ++buffer) {
        const plan::Rule& rule = point_.variants[i].rules[buffer];
        if (rule.as != plan::Rule::As::skip && !rule.answer) rules[buffer] = rule;
      }
    }
    std::optional<Failure> failure = run_helper(reference);
    if (!failure) {
      auto& contender = std::get<Contender>(reference);
      const auto defect =
          checker_.find_defect(contender, rules, [&] { bench_.run_untimed(contender); });
      if (!defect) return checker_.take_reference(contender, rules, "the reference");
      failure = {Status::wrong, *defect};
    }
    record_.reference_failed = failure->status != Status::skipped;
    if (!record_.reference_failed)
      return;  // as on the CPU device: the variants can check each other
    for (const auto& [i, contender] : field_) {
      record_.rows[i].notes.push_back(
          fmt::format("unchecked against the reference, which gave no answer ({}): {}",
                      name_of(failure->status), failure->reason));
    }
  }

  // Where no reference answers, the first variant that can does: the baseline as it was at another
  // revision, then the baseline, then the rest. But if the baseline fails, nothing stands in for
  // it.
  void check_before() {
    const auto baseline = std::ranges::find(record_.rows, point_.baseline, &results::Row::name);
    const bool has_baseline = baseline != record_.rows.end();
    const auto leads = [&](std::size_t i) {
      return has_baseline &&
             (record_.rows[i].name == baseline->name || record_.rows[i].name == baseline->baseline);
    };
    std::vector<std::size_t> order;
    for (const auto& [i, contender] : field_) order.push_back(i);
    std::ranges::stable_partition(order, leads);
    for (const std::size_t i : order) {
      attempt(i, [&](Contender& contender) { return check_first_run(contender); });
      const bool lacks_answer =
          record_.reference_failed || (has_baseline && results::has_failed(*baseline));
      if (!field_.contains(i) || lacks_answer) continue;
      // Another variant with a known answer of its own may well compute something else.
      std::vector<plan::Rule> rules = point_.variants[i].rules;
      for (plan::Rule& rule : rules) {
        if (rule.answer && !leads(i)) rule.as = plan::Rule::As::skip;
      }
      checker_.take_reference(field_.at(i), rules, record_.rows[i].name);
    }
  }

  std::optional<std::string> check_first_run(Contender& contender) {
    enter(contender);
    if (auto defect = run_and_find_defect(contender)) return defect;
    const Finding finding = checker_.compare(contender, rules_of(contender));
    row_of(contender).checked = finding.checked;
    if (finding.met < 0) return finding.wrong;
    if (finding.wrong)
      return *finding.wrong + " (either may be at fault; `reference` or `equals` would tell)";
    record_.rows[finding.met].checked |= finding.checked;  // it is borne out
    return std::nullopt;
  }

  // A race may show only now, and so may reading an output, since the poison is another. The
  // figures
  // for `show` come from this run because it is warmed up.
  void check_after() {
    Workspace& workspace = bench_.workspace();
    workspace.restore();
    bench_.refuse_stray_writes(several_variants);
    if (!workspace.find_changes().empty()) {
      bench_.announce(several_variants);
      throw StrayWrite("a timed run changed memory that the checked run left alone");
    }
    for_each([&](Contender& contender) -> std::optional<std::string> {
      workspace.restore();
      for (std::size_t buffer = 0; buffer < point_.buffers.size(); ++buffer) {
        const bool is_checked = rules_of(contender)[buffer].as != plan::Rule::As::skip;
        if (is_checked && workspace.is_output(buffer)) workspace.repoison(buffer);
      }
      auto wrong = run_and_find_defect(contender);
      if (!wrong) {
        row_of(contender).shows = work_out_shows(bench_);
        wrong = checker_.compare(contender, rules_of(contender)).wrong;
      }
      if (wrong)
        return "right at first, but not after timing (a race, or an output that it reads and so "
               "needs `init`): " +
               *wrong;
      if (failures_.size() == 1 && failures_.contains(several_variants)) {
        row_of(contender).notes.push_back(
            fmt::format("a batch of this point's runs failed once ({}), but no variant "
                        "did alone; try compute-sanitizer with --once",
                        failures_.at(several_variants).reason));
      }
      return std::nullopt;
    });
  }

  void count(const Counters& counters) {
    for (auto& [i, contender] : field_) {
      results::Row& row = record_.rows[i];
      try {
        if (!counters.denied.empty()) throw device::Unsupported(counters.denied);
        const auto values =
            bench_.device().count(contender.calls, counters.metrics, [&, &c = contender] {
              bench_.announce(c.actor, counting_allowance_s);
              bench_.stage(c);
            });
        for (std::size_t k = 0; k < values.size(); ++k)
          row.counters.emplace_back(counters.metrics[k], values[k]);
      } catch (const device::Unsupported& error) {
        row.notes.push_back(fmt::format("no counters: {}", error.what()));
      }
    }
  }

  void enter(Contender& contender) {
    bench_.record(contender);
    auto& kernels = row_of(contender).kernels;
    for (std::size_t k = 0; k < kernels.size(); ++k)
      kernels[k].occupancy = bench_.device().occupancy(contender.calls[k]);
  }

  // Through the very bracket that is timed.
  std::optional<std::string> run_and_find_defect(Contender& contender) {
    bench_.stage(contender);
    bench_.run_alone(contender);
    return checker_.find_defect(contender, rules_of(contender),
                                [&] { bench_.run_alone(contender); });
  }

  // Takes the contender out of the field if the step finds it wrong, or it cannot run here.
  template <class Step>
  void attempt(std::size_t i, const Step& step) {
    try {
      if (const std::optional<std::string> wrong = step(field_.at(i)))
        fail(record_.rows[i], {Status::wrong, *wrong});
    } catch (const device::Unsupported& error) {
      fail(record_.rows[i], {Status::skipped, error.what()});
      recover();
    }
    if (record_.rows[i].status != Status::ok) field_.erase(i);
  }

  template <class Step>
  void for_each(const Step& step) {
    for (std::size_t i = 0; i < record_.rows.size(); ++i) {
      if (field_.contains(i)) attempt(i, step);
    }
  }

  // After a run that stopped half-way.
  void recover() {
    bench_.device().collect_ns();
    bench_.workspace().find_changes();
  }

  results::Row& row_of(const Contender& contender) { return record_.rows[contender.actor]; }
  std::span<const plan::Rule> rules_of(const Contender& contender) const {
    return point_.variants[contender.actor].rules;
  }

  static constexpr double counting_allowance_s = 30;

  Bench& bench_;
  const plan::Point& point_;
  const compile::Modules& modules_;
  const Failures& failures_;
  results::Point& record_;
  Checker checker_;
  Field field_;
};

}  // namespace

results::Point measure_point(device::Device& device, const plan::Point& point,
                             const compile::Modules& modules, const Task& task,
                             const Counters& counters, const Watch& watch) {
  results::Point record = blank_record(point, modules);
  record.index = task.index;
  for (const auto& [actor, failure] : task.failures) {
    if (actor >= 0) fail(record.rows[actor], failure);
  }
  if (task.failures.contains(nobody)) fail_all(record, task.failures.at(nobody));
  if (std::ranges::count(record.rows, Status::ok, &results::Row::status) == 0) return record;
  device.reset();
  try {
    Bench bench(device, point, modules, watch);
    Trial(bench, modules, task.failures, record).run(counters);
  } catch (const device::Unsupported& error) {
    fail_all(record, {Status::skipped, error.what()});
  }
  watch({});
  return record;
}

}  // namespace gpuexp::measure
