// The part of an examination that gives the variants inputs which they have never seen.
#include "measure/check/examination.h"
#include "measure/check/replays.h"
#include "measure/timing/conditions.h"

namespace gpuexp::measure {

// Every variant is checked on new random inputs, if there are any. Where host code would see the
// same inputs again, or would pass with its first output, all run once more on scaled ones.
void Examination::check_all_on_new_inputs() {
  if (active_.empty() && near_misses_.empty()) return;
  switch_inputs_and_answers(1);
  std::vector<std::size_t> order = order_of_answering();
  for (const auto& [i, runnable] : near_misses_) order.push_back(i);
  check_each_on_new_inputs(order);

  std::vector<const Runnable*> users;
  for (const auto& [i, runnable] : active_) users.push_back(&runnable);
  if (reference_) users.push_back(&*reference_);
  if (!inputs_->scale_what_repeats(users, /*also_new_ones=*/is_answer_unmoved_)) return;
  switch_inputs_and_answers(1);
  check_each_on_new_inputs(order_of_answering());
}

void Examination::switch_inputs_and_answers(int input_set) {
  const InputChanges& changes = inputs_->switch_to(input_set);
  if (changes.changed.empty()) return;
  checker_.emplace(new_checker(changes));
  own_checks_.switch_inputs(changes);
  if (const auto failure = run_reference())
    throw backend::Unsupported("the reference failed: " + failure->reason);
  if (reference_) overwrite_leftovers(*reference_);
}

void Examination::check_each_on_new_inputs(std::vector<std::size_t> order) {
  const std::size_t undeferred = order.size();
  for (std::size_t k = 0; k < order.size(); ++k) {
    const std::size_t i = order[k];
    attempt(i, [&] {
      if (!check_on_new_inputs(i, /*may_defer=*/k + 1 < undeferred)) order.push_back(i);
    });
  }
}

// Returns false if the variant should be checked after the others. An output that has not changed
// with the inputs may be a kept result, and must not become the others' answer.
bool Examination::check_on_new_inputs(std::size_t variant, bool may_defer) {
  const bool is_near_miss = near_misses_.contains(variant);
  Runnable& runnable = (is_near_miss ? near_misses_ : active_).at(variant);
  const std::vector<Rule>& rules = task_.variants[variant].rules;
  const InputChanges& inputs = inputs_->changes();
  const bool runs_host_code = runnable.traits.runs_host_code;
  recapture_after_setup(runnable);
  Comparison comparison{.wrong = run_checked(runnable, 2)};
  const bool repeats_output = !comparison.wrong && !is_near_miss && runs_host_code &&
                              first_outputs_.at(variant).are_repeated(runner_, runnable, rules);
  const bool defer = repeats_output && may_defer && !inputs.changed.empty();
  if (!comparison.wrong && !defer) {
    comparison = is_near_miss ? compare(runnable, rules, /*with_decoys=*/false)
                              : compare_and_keep_answer(variant, /*with_decoys=*/false);
  }
  overwrite_leftovers(runnable);
  if (defer) return false;
  if (!comparison.wrong && runs_host_code && runnable.single_run_graph) {
    // Several runs in a row hide a result that comes one call late.
    std::swap(runnable.graph, runnable.single_run_graph);
    comparison = {run_checked(runnable, 2)};
    std::swap(runnable.graph, runnable.single_run_graph);
    if (!comparison.wrong) comparison = compare(runnable, rules, /*with_decoys=*/false);
    overwrite_leftovers(runnable);
  }
  if (is_near_miss) comparison.against.reset();  // a wrong variant confirms or disputes no rival
  // On scaled inputs a kernel runs only to give answers, so that its status does not depend on its
  // rivals.
  const bool is_conclusive =
      inputs.scaled.empty() || (runs_host_code && (repeats_output || !inputs.may_mislead));
  Observation seen = observation_of(variant, Check::new_inputs, comparison);
  if (comparison.wrong && !is_conclusive) seen.outcome = Outcome::inconclusive;
  is_answer_unmoved_ |= repeats_output && !comparison.wrong;
  seen.inputs_differed =
      !runs_host_code || comparison.wrong
          ? !inputs.changed.empty()
          : !inputs_->has_inputs(runnable) || (inputs_->are_new_for(runnable) && !repeats_output);
  seen.on_scaled_inputs = !inputs.scaled.empty();
  observe(std::move(seen));
  return true;
}

// `setup` has run again, and may have allocated anew what the graph points to. The first call after
// that is on other inputs, so that nothing computed in it can help.
void Examination::recapture_after_setup(Runnable& runnable) {
  if (!runnable.traits.runs_host_code || !task_.setup.traits.runs_host_code) return;
  inputs_->with_other_inputs([&] { runner_.make_first_call(runnable); });
  runner_.capture_one_run(runnable);
}

// Host code has memory that gpuexp cannot restore. After a run on other inputs, that memory holds
// nothing that could help the next variant.
void Examination::overwrite_leftovers(Runnable& runnable) {
  if (runnable.traits.runs_host_code && !inputs_->changes().changed.empty())
    inputs_->with_other_inputs([&] { runner_.run_untimed(runnable); });
}

// A variant that is slower on every new input set than on the same set again has been replaying
// what it saw, so its samples are not of the whole work. Noise does not last for so many sets.
void Examination::look_for_replays() {
  constexpr int last_input_set = 11;
  std::map<std::size_t, FirstAndRepeat> suspects;
  for (auto& [i, runnable] : active_) {
    if (!runnable.traits.runs_host_code || inputs_->changes().changed.empty()) continue;
    if (runnable.single_run_graph) runnable.graph = std::move(runnable.single_run_graph);
    suspects[i];
  }
  for (int input_set = 2; input_set <= last_input_set && !suspects.empty(); ++input_set) {
    inputs_->switch_to(input_set);
    for (auto& [i, times] : suspects) {
      attempt(i, [&, &runnable = active_.at(i), &found = times] {
        recapture_after_setup(runnable);
        found = time_first_and_repeat(runner_, *inputs_, runnable);
      });
    }
    std::erase_if(suspects, [&](const auto& each) {
      const auto& [i, times] = each;
      if (active_.contains(i) && times.suggests_replay()) return false;
      observe({variant_at(i), Check::replay, Outcome::passed});
      return true;
    });
  }
  Conditions conditions(runner_.device());
  if (!suspects.empty()) conditions.look(/*for_sharing=*/true);
  for (const auto& [i, times] : suspects) {
    if (conditions.is_shared() && 1e9 * times.first_s > time_sliced_from_ns) {
      observe({variant_at(i),
               Check::replay,
               Outcome::could_not_run,
               {.reason = "another process cut into the timed runs"}});
    } else {
      observe(observation_of(i, Check::replay, {.wrong = times.describe()}));
    }
  }
}

}  // namespace gpuexp::measure
