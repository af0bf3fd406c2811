#include "measure/check/decision.h"

#include <fmt/core.h>

#include "core_types/to_string.h"
#include "measure/check/reasons.h"
#include "support/text.h"

namespace gpuexp::measure {
namespace {

using Observations = std::vector<const Observation*>;

// The observations that bear on one variant, at the point or at one entry of `check_at`.
struct Case {
  const Task::Variant* variant = nullptr;
  Observations own;     // of the variant itself, and of the whole task
  Observations rivals;  // of the variants that were compared with its output
};

// The cases of all variants: at the point, and then at each entry of `check_at`.
using Cases = std::vector<std::vector<Case>>;

// A crash counts at the point, wherever it happened, since the next attempt leaves its code out.
Cases sort_into_cases(const Task& task, const Evidence& evidence) {
  Cases cases(1 + task.checks.size(), std::vector<Case>(task.variants.size()));
  for (std::vector<Case>& here : cases) {
    for (std::size_t i = 0; i < here.size(); ++i) here[i].variant = &task.variants[i];
  }
  for (const Observation& seen : evidence) {
    std::vector<Case>& here = cases[seen.check == Check::crash ? 0 : seen.check_at];
    if (!seen.subject.is_variant() && seen.subject.kind != Owner::Kind::own_checks) {
      for (Case& each : here) each.own.push_back(&seen);
      continue;
    }
    here[seen.subject.variant].own.push_back(&seen);
    const auto& against = seen.comparison.against;
    if (against && against != seen.subject.variant) here[*against].rivals.push_back(&seen);
  }
  return cases;
}

// Returns the last such observation, or null.
const Observation* find_check(const Case& of, Check check, Outcome outcome) {
  const auto found = std::find_if(of.own.rbegin(), of.own.rend(), [&](const Observation* seen) {
    return seen->check == check && seen->outcome == outcome && seen->subject != reference_steps;
  });
  return found != of.own.rend() ? *found : nullptr;
}

bool is_of_own_checks(const Observation* seen) {
  return seen->subject.kind == Owner::Kind::own_checks;
}

// A failure of a reference, of a test, or of a batch of several variants, is not any one variant's.
const Observation* first_failure(const Case& of) {
  const auto found = std::ranges::find_if(of.own, [](const Observation* seen) {
    return seen->outcome == Outcome::failed && seen->subject != reference_steps &&
           seen->subject != several_variants && !is_of_own_checks(seen);
  });
  return found != of.own.end() ? *found : nullptr;
}

// A variant that is wrong within some tolerance is also run on the new inputs, so that the advice
// holds for both input sets.
std::string tolerance_advice(const Case& of, const Observation& failure) {
  if (!failure.comparison.needed_tolerance) return {};
  NeededTolerance needed = *failure.comparison.needed_tolerance;
  for (const Observation* seen : of.own) {
    const auto& more = seen->comparison.needed_tolerance;
    if (!more || seen->outcome != Outcome::failed) continue;
    needed.may_be_rounding &= more->may_be_rounding;
    needed.atol = std::max(needed.atol, more->atol);
    if (needed.rtol) needed.rtol = std::max(needed.rtol, more->rtol);
  }
  return advice_on(needed, of.variant->steps);
}

// What the rivals made of a variant whose output was their answer.
struct Support {
  bool is_strong = false;
  std::optional<Weakness> weakness;  // of a rival that agrees, but only weakly
  bool is_disputed = false;

  bool exists() const { return is_strong || weakness; }
};

// A rival confirms nothing of a buffer that it skips, checks by an answer of its own, or has in a
// type so coarse that it would agree with anything near.
bool covers_unanswered(const Task::Variant& rival, const Case& of, const Task& task) {
  const auto is_left_open = [&](std::size_t buffer) {
    const std::size_t rivals = rival.buffers[declared_index(task.buffers, buffer)];
    const Rule& rule = rival.rules[rivals];
    return !rule.is_shared() || (rule.answer && !of.variant->rules[buffer].answer) ||
           (rivals != buffer && is_floating(task.buffers[rivals].type) &&
            size_of(task.buffers[rivals].type) == 1);
  };
  const Observation* first = find_check(of, Check::before_timing, Outcome::passed);
  return first == nullptr || std::ranges::none_of(first->comparison.unanswered, is_left_open);
}

Support support_in(Check check, const Case& of, const Task& task, bool on_scaled_inputs = false) {
  Support support;
  for (const Observation* rival : of.rivals) {
    if (rival->check != check || rival->on_scaled_inputs != on_scaled_inputs) continue;
    support.is_disputed |= rival->outcome == Outcome::failed;
    if (rival->outcome != Outcome::passed || rival->comparison.lacks_answer()) continue;
    if (!covers_unanswered(task.variants[rival->subject.variant], of, task)) continue;
    support.is_strong |= !rival->comparison.weakness;
    if (!rival->comparison.weakness) continue;
    support.weakness = rival->comparison.weakness;
    if (support.weakness->of_data) continue;
    support.weakness->why.insert(
        0, "only " + task.variants[rival->subject.variant].name + " confirms it, and there ");
  }
  return support;
}

std::optional<Failure> reference_failure(const Case& of, const Task& task) {
  const auto found = std::ranges::find(of.own, reference_steps, &Observation::subject);
  return found != of.own.end() ? std::optional(explain(task, **found)) : std::nullopt;
}

// Returns the reason why the checks on new inputs prove too little, if they do. A kernel keeps
// nothing between runs, so it needs only to have run. Host code must meet an answer on inputs that
// differ.
std::optional<std::string> gap_in_new_inputs(const Case& of, const Task& task) {
  const bool may_keep_results = of.variant->steps.traits.runs_host_code;
  const Observation* last = find_check(of, Check::new_inputs, Outcome::passed);
  for (const Check check : {Check::new_inputs, Check::replay}) {
    const Observation* omitted = find_check(of, check, Outcome::could_not_run);
    const bool is_made = may_keep_results
                             ? find_check(of, Check::replay, Outcome::passed) != nullptr
                             : last != nullptr;
    if (omitted != nullptr && !is_made)
      return "the check on new inputs could not run: " + omitted->failure.reason;
  }
  if (last == nullptr || !may_keep_results) return std::nullopt;
  if (const Observation* differs = find_check(of, Check::new_inputs, Outcome::inconclusive)) {
    return fmt::format(
        "some of its inputs are the same every time, and when they are halved, {}; give them a "
        "random `init`, or make them with rand() or torch.randn() in `setup`",
        differs->failure.reason);
  }
  if (!last->inputs_differed) {
    return "its inputs cannot be made to differ in a way that shows, so a kept result would pass; "
           "give one of them a random `init`, such as floor(100 * rand()), or if one has that "
           "already, the answer hardly depends on it";
  }
  if (last->comparison.lacks_answer() &&
      !support_in(Check::new_inputs, of, task, last->on_scaled_inputs).exists()) {
    return "nothing gives the answer for new inputs, so a kept result would pass; add a second "
           "variant, `reference: {cpu: FUNCTION}`, or under `check` an `equals` that reads the "
           "inputs";
  }
  return std::nullopt;
}

// Whether a variant's output served as an answer, and rivals dispute it while none agrees. The
// variant itself at another revision is no rival.
bool stands_alone(const Case& of, const Task& task) {
  const auto any_rival_has = [&](Outcome outcome) {
    return std::ranges::any_of(of.rivals, [&](const Observation* seen) {
      const Task::Variant& rival = task.variants[seen->subject.variant];
      return seen->check == Check::before_timing && seen->outcome == outcome &&
             (outcome == Outcome::passed || seen->comparison.disputes_output) &&
             rival.name != of.variant->origin && rival.origin != of.variant->name;
    });
  };
  return any_rival_has(Outcome::failed) && !any_rival_has(Outcome::passed);
}

// Decides how well a variant that has not failed is checked, at one size.
Decision weigh_checks(const Case& of, std::span<const Case> all, const Task& task) {
  const Observation* first = find_check(of, Check::before_timing, Outcome::passed);
  if (first == nullptr) return {};
  const auto& against = first->comparison.against;
  if (std::ranges::any_of(of.own, is_of_own_checks) ||
      stands_alone(against ? all[*against] : of, task))
    return {.needs_check = true, .lacks_answer = first->comparison.lacks_answer()};
  Decision decision{.weakness = first->comparison.weakness};
  decision.checked = (first->comparison.max_error || first->comparison.is_tested) &&
                     !first->comparison.lacks_answer();
  if (const Support support = support_in(Check::before_timing, of, task);
      !decision.checked && support.exists()) {
    decision.checked = true;
    if (!support.is_strong && !decision.weakness) decision.weakness = support.weakness;
  }
  const Support later = support_in(Check::new_inputs, of, task);
  const bool is_contradicted = later.is_disputed && !later.exists();
  const std::vector<Rule>& rules = of.variant->rules;
  const bool skips = rules.empty() || std::ranges::count(rules, Rule::As::skip, &Rule::as) > 0;
  if (is_contradicted || !decision.checked) {
    const bool lacks_answer = first->comparison.lacks_answer();
    return {.needs_check = is_contradicted || lacks_answer || !skips, .lacks_answer = lacks_answer};
  }
  if (const Observation* unaided = find_check(of, Check::without_head_start, Outcome::passed))
    decision.weakness = decision.weakness.value_or(*unaided->comparison.weakness);
  const Support scaled = support_in(Check::new_inputs, of, task, /*on_scaled_inputs=*/true);
  if (scaled.is_disputed && !scaled.exists() && of.variant->steps.traits.runs_host_code)
    return {.needs_check = true};
  for (const Observation* seen : of.own) {
    if (seen->check == Check::new_inputs && !decision.weakness)
      decision.weakness = seen->comparison.weakness;
  }
  if (const auto gap = gap_in_new_inputs(of, task)) decision.weakness = {*gap};
  if (const auto failure = reference_failure(of, task);
      failure && (is_failure(failure->status) || first->comparison.against ||
                  first->comparison.lacks_answer()))
    decision.weakness = {"the reference gave no answer", false, true};
  return decision;
}

// Returns the largest error on the first inputs, or on new inputs if the variant failed there.
std::optional<double> largest_error(const Case& of, const Observation* failure) {
  std::optional<double> largest;
  for (const Observation* seen : of.own) {
    if (seen->check != Check::new_inputs || seen == failure)
      largest = std::max(largest, seen->comparison.max_error);
    if (seen == failure) break;
  }
  return largest;
}

// Returns the end of a reason if the variant and others differ from a rival in the same way.
std::string agreement_among_wrong(const Observation& failure, std::span<const Case> all,
                                  const Task& task) {
  const auto& against = failure.comparison.against;
  if (!against || support_in(Check::before_timing, all[*against], task).exists()) return {};
  const auto leader_of = [](const Observation* seen) {
    return seen->comparison.agrees_with.value_or(seen->subject.variant);
  };
  std::vector<std::string> names;
  for (const Observation* rival : all[*against].rivals) {
    if (rival->check == Check::before_timing && leader_of(rival) == leader_of(&failure))
      names.push_back(task.variants[rival->subject.variant].name);
  }
  if (names.size() < 2) return {};
  const std::string others = names.size() > 2 ? counted(names.size() - 1, "other") : names[1];
  return fmt::format("; but {} and {} agree with each other, so {} is the likelier fault", names[0],
                     others, task.variants[*against].name);
}

// Decides a variant at one size.
Decision decide_case(const Case& of, std::span<const Case> all, const Task& task) {
  const Observation* failed = first_failure(of);
  Decision decision = failed == nullptr ? weigh_checks(of, all, task) : Decision();
  if (failed != nullptr || decision.checked) decision.max_error = largest_error(of, failed);
  if (failed != nullptr) {
    const Failure failure = explain(task, *failed);
    decision.status = failure.status;
    decision.reason = (failed->subject == setup_steps ? "setup: " : "") + failure.reason +
                      tolerance_advice(of, *failed) + agreement_among_wrong(*failed, all, task);
  }
  const bool was_run = std::ranges::count(of.own, Check::before_timing, &Observation::check) > 0;
  if (const auto failure = was_run ? reference_failure(of, task) : std::nullopt) {
    decision.notes.push_back(
        fmt::format("unchecked against the reference, which gave no answer ({}): {}",
                    name_of(failure->status), failure->reason));
  }
  if (const auto own = std::ranges::find_if(of.own, is_of_own_checks); own != of.own.end()) {
    const Failure failure = explain(task, **own);
    decision.own_check_failed = is_failure(failure.status);
    decision.notes.push_back(fmt::format(
        "its own reference or test gave no answer{}: {}",
        failure.status == Status::wrong ? "" : fmt::format(" ({})", name_of(failure.status)),
        failure.reason));
  }
  return decision;
}

// Carries what an entry of `check_at` showed over to the variants' decisions at the point.
void merge_check_at(std::vector<Decision> there, const std::string& prefix, Decisions& point) {
  bool any_fails = false;
  for (std::size_t i = 0; i < there.size(); ++i)
    any_fails |= point.variants[i].status == Status::ok && is_failure(there[i].status);
  for (std::size_t i = 0; i < there.size(); ++i) {
    Decision& decision = point.variants[i];
    if (decision.status != Status::ok) continue;
    if (there[i].status == Status::skipped) {
      if (decision.checked && !decision.weakness && there[i].reason != left_out_there) {
        decision.weakness = {prefix + "it could not run, since " + there[i].reason +
                             "; change `check_at`, or leave the variant out there with a condition "
                             "in it, such as `where: n % 4 == 0`"};
      }
      continue;
    }
    if (there[i].own_check_failed && !decision.own_check_failed)
      decision = {
          .needs_check = true, .own_check_failed = true, .notes = std::move(decision.notes)};
    if (is_failure(there[i].status)) {
      there[i].reason.insert(0, prefix);
      there[i].notes = std::move(decision.notes);
      decision = std::move(there[i]);
      continue;
    }
    if (decision.weakness && decision.weakness->of_data && there[i].checked && !there[i].weakness)
      decision.weakness.reset();
    if (decision.checked && !decision.weakness && there[i].weakness && there[i].weakness->is_gap)
      decision.weakness = {.why = prefix + there[i].weakness->why, .is_gap = true};
    if (decision.checked && !decision.weakness && there[i].lacks_answer) {
      decision.weakness = {
          prefix +
          "nothing gives the answer; add a second variant, or `reference: {cpu: FUNCTION}`"};
    }
    if (any_fails && there[i].needs_check)  // this variant gave the answer, and may be at fault
      decision = {.needs_check = true, .notes = std::move(decision.notes)};
    if (point.reference_failed || point.reference_skipped) continue;
    for (const std::string& note : there[i].notes) decision.notes.push_back(prefix + note);
  }
}

// Adds the line that a failed variant's instrumented code found, unless the reason names it.
void add_fault_location(const Observation& located, Decision& decision) {
  const std::string& fault = located.failure.reason;
  if (decision.reason.find(fault.substr(0, fault.find(' ') + 1)) == std::string::npos)
    decision.reason += "; " + fault;
}

// A fault that does not recur may be any variant's, so none of them has passed. A timeout that does
// not recur says only that the GPU was busy.
void note_untraced_crash(const Evidence& evidence, Decisions& decisions) {
  const Observation* crash = find_crash(evidence, several_variants);
  if (crash == nullptr || std::ranges::count(evidence, Check::crash, &Observation::check) > 1 ||
      crash->failure.kind == Failure::Kind::scratch_written)
    return;
  const bool is_alone = decisions.variants.size() == 1;
  const std::string text = fmt::format(
      "{} failed once, but not when run again ({}); to look for races and stray "
      "accesses, run {}with --inspect on a GPU",
      is_alone ? "it" : "one of the variants", crash->failure.reason,
      is_alone ? "it " : "each by itself, with --only NAME and ");
  for (Decision& decision : decisions.variants) {
    if (decision.status != Status::ok) continue;
    if (decision.checked && crash->failure.status != Status::timeout) {
      decision.weakness = {text};
    } else {
      decision.notes.push_back(text);
    }
  }
}

}  // namespace

Decisions decide(const Task& task, const Evidence& evidence) {
  const Cases cases = sort_into_cases(task, evidence);
  Decisions decisions;
  for (std::size_t check_at = 0; check_at < cases.size(); ++check_at) {
    std::vector<Decision> there;
    for (const Case& each : cases[check_at])
      there.push_back(decide_case(each, cases[check_at], task));
    if (check_at == 0) {
      decisions.variants = std::move(there);
    } else {
      merge_check_at(std::move(there), prefix_for(task, check_at), decisions);
    }
    for (const Observation& seen : evidence) {
      if (seen.subject != reference_steps || seen.check_at != check_at) continue;
      (is_failure(seen.failure.status) ? decisions.reference_failed : decisions.reference_skipped) =
          true;
    }
  }
  for (const Observation& seen : evidence) {
    if (seen.check == Check::fault_location)
      add_fault_location(seen, decisions.variants[seen.subject.variant]);
  }
  note_untraced_crash(evidence, decisions);
  return decisions;
}

}  // namespace gpuexp::measure
