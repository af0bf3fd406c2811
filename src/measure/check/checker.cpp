#include "measure/check/checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/check/rounding.h"

namespace gpuexp::measure {
namespace {

using As = Rule::As;

// The key is equal for rules that state the same answer.
std::string key_of(const Rule& rule) {
  if (!rule.answer) return {};
  if (const auto* file = std::get_if<DataFile>(&*rule.answer))
    return fmt::format("{} {}", file->layout.offset_bytes, file->path.string());
  const auto& program = std::get<expr::Program>(*rule.answer);
  const std::string_view code(reinterpret_cast<const char*>(program.code.data()),
                              std::span(program.code).size_bytes());
  return fmt::format("{} {} {}", rule.as == As::sum, program.seed, code);
}

bool starts_as_constant(const Buffer& buffer) {
  const auto* init = buffer.init ? std::get_if<expr::Program>(&*buffer.init) : nullptr;
  return init != nullptr && !expr::is_random(*init) && !expr::uses(*init, expr::Op::index) &&
         !expr::uses(*init, expr::Op::read);
}

// Where the two differ in type, neither can be nearer to the other than the coarser one allows.
void allow_for_types(ElementType actual, ElementType answer, Rule& rule) {
  if (actual == answer || !is_floating(actual) || !is_floating(answer)) return;
  rule.rtol =
      std::max(rule.rtol, rule.is_default ? default_rtol(answer)
                                          : std::max(epsilon_of(actual), epsilon_of(answer)) / 2);
}

}  // namespace

std::optional<std::string> Checker::run_and_find_defect(Runnable& runnable,
                                                        std::span<const Rule> rules,
                                                        std::uint16_t poison,
                                                        const std::function<void()>& run) {
  Workspace& workspace = runner_.workspace();
  const auto run_from = [&](std::uint16_t start) {
    workspace.restore();
    for (std::size_t buffer = 0; buffer < rules.size(); ++buffer) {
      if (rules[buffer].as == As::skip || !workspace.is_output(buffer)) continue;
      workspace.repoison(buffer, start);
      runnable.changes.insert(buffer);  // even if it happens to write the poison
    }
    run();
    runnable.changes.merge(workspace.find_changes());
    runner_.check_guard_zones(runnable.owner);
  };
  run_from(poison);
  for (std::size_t buffer = 0; buffer < rules.size(); ++buffer) {
    if (rules[buffer].as == As::skip || !runnable.changes.contains(buffer)) continue;
    if (workspace.is_output(buffer)) {
      if (const auto unwritten = find_unwritten(buffer, rules[buffer], poison, run_from)) {
        return *unwritten +
               (runnable.drops_value
                    ? fmt::format("; if that is the expression's value, add `returns: {}`",
                                  workspace.name(buffer))
                    : fmt::format("; see that the launch covers them all; if the kernel reads them "
                                  "or writes only some, give the buffer `init`, or if it is "
                                  "scratch space, add `check: {{{}: skip}}` to the experiment",
                                  workspace.name(buffer)));
      }
    }
    const expr::View& view = workspace.live(buffer);
    if (!is_floating(view.type) || rules[buffer].nan_ok) continue;
    const auto find_nans = [&] { return runner_.device().tally(backend::FindWrong{view, view}); };
    const backend::Tally nans = find_nans();
    if (nans.count == 0) continue;
    run_from(poisons[1]);
    return fmt::format(
        "{}[{}] is NaN, as are {} of {} elements in all; {}", workspace.name(buffer), nans.first,
        nans.count, view.size,
        find_nans().count < nans.count
            ? "a buffer that is read or added to needs `init`, such as `init: 0`"
            : fmt::format("an input may be outside a function's domain (randn() gives negatives, "
                          "rand() does not), or it may lack a barrier, or read shared memory that "
                          "it has not written; if these inputs should give NaN, add `check: {{{}: "
                          "{{nan: ok}}}}` to the experiment",
                          workspace.name(buffer)));
  }
  return std::nullopt;
}

// An element may hold the poison by chance, as any byte can. If so, it holds that value again
// after a run that starts from another poison. For results that come in any order, only the number
// of such elements can be compared.
std::optional<std::string> Checker::find_unwritten(
    std::size_t buffer, const Rule& rule, std::uint16_t poison,
    const std::function<void(std::uint16_t)>& run_from) {
  backend::Device& device = runner_.device();
  const expr::View& view = runner_.workspace().live(buffer);
  const auto count_poison = [&] {
    return device.tally(backend::FindPattern{view, view, poison}).count;
  };
  const std::int64_t poisoned = count_poison();
  if (poisoned == 0) return std::nullopt;

  const Array first_run = copy_of(device, view);
  run_from(poison == poisons[2] ? poisons[1] : poisons[2]);
  const backend::Tally unwritten =
      device.tally(backend::FindPattern{first_run.view, view, poison, true, false});
  if (unwritten.count == 0 || (rule.as != As::elements && count_poison() == poisoned))
    return std::nullopt;
  // Results that vary from run to run can take the poison's value by chance, but only once.
  run_from(poison);
  if (rule.as == As::elements &&
      device.tally(backend::FindPattern{first_run.view, view, poison}).count < unwritten.count)
    return std::nullopt;
  return fmt::format("leaves {}[{}] unwritten, and {} of {} elements in all",
                     runner_.workspace().name(buffer), unwritten.first, unwritten.count, view.size);
}

// Whether the rule states an answer for these inputs. A fixed answer holds only for the first
// inputs. An expression holds for scaled inputs only if it reads them, since it may repeat `init`.
bool Checker::is_stated(const Rule& rule) const {
  if (!rule.answer || inputs_.changed.empty()) return rule.answer.has_value();
  const auto* program = std::get_if<expr::Program>(&*rule.answer);
  if (program == nullptr) return false;
  return (expr::uses(*program, expr::Op::read) || expr::is_random(*program)) &&
         std::ranges::all_of(inputs_.scaled, [&](std::size_t i) { return reads(rule.answer, i); });
}

void Checker::keep_as_answer(const Runnable& runnable, std::span<const Rule> rules,
                             const std::string& source, bool answers_for_all) {
  const Task& task = runner_.task();
  for (std::size_t buffer = 0; buffer < rules.size(); ++buffer) {
    if (!rules[buffer].is_shared()) continue;
    const std::size_t declared = declared_index(task.buffers, buffer);
    // Another variant with a stated answer of its own may well compute something else.
    for (const std::string& key :
         {key_of(rules[buffer]), answers_for_all ? "" : key_of(rules[buffer])}) {
      if (kept_.contains({declared, key})) continue;
      const auto users = std::ranges::count_if(task.variants, [&](const Task::Variant& variant) {
        const Rule& rule = variant.rules[variant.buffers[declared]];
        return rule.as != As::skip && rule.as != As::test && !is_stated(rule) &&
               key_of(rule) == key;
      });
      if (users > (key.empty() ? 0 : 1)) keep(runnable, buffer, key, source);
    }
  }
}

void Checker::keep(const Runnable& runnable, std::size_t buffer, const std::string& key,
                   const std::string& source) {
  backend::Device& device = runner_.device();
  const Workspace& workspace = runner_.workspace();
  const bool changed = runnable.changes.contains(buffer);
  kept_.emplace(std::pair(declared_index(runner_.task().buffers, buffer), key),
                KeptAnswer{changed ? Answer(device, copy_of(device, workspace.live(buffer)), source)
                                   : Answer(device, workspace.starting_buffers()[buffer], source),
                           changed, runnable.owner, buffer});
}

Checker::KeptAnswer* Checker::kept_answer(std::size_t buffer, const Rule& rule) {
  const auto found = kept_.find({declared_index(runner_.task().buffers, buffer), key_of(rule)});
  return found != kept_.end() ? &found->second : nullptr;
}

std::optional<Failure> Checker::run_reference(Runnable& reference, std::vector<Rule> rules,
                                              const std::string& name) {
  const Task& task = runner_.task();
  try {
    const auto run = [&] {
      for (const auto& step : reference.steps) step->seed(task.sampling.seed + inputs_.input_set);
      runner_.run_untimed(reference);
    };
    if (const auto defect = run_and_find_defect(reference, rules, poisons[0], run))
      return Failure{Status::wrong, *defect};
  } catch (const backend::Unsupported& error) {
    runner_.workspace().find_changes();
    return error.failure();
  }
  if (reference.drops_value && reference.changes.empty())
    return Failure{
        Status::wrong,
        "changes no buffer; if its value is the answer, add `returns: BUFFER` beside its `python`"};
  // A buffer that starts as a constant, and that the reference is not given, is an output that it
  // does not compute.
  for (std::size_t buffer = 0; buffer < rules.size(); ++buffer) {
    const bool is_given = reference.uses.contains(buffer) || reference.changes.contains(buffer);
    if (rules[buffer].as != As::skip &&
        (is_given || !starts_as_constant(task.buffers[declared_index(task.buffers, buffer)])))
      keep(reference, buffer, "", name);
  }
  return std::nullopt;
}

Answer& Checker::stated_answer(std::size_t buffer, const Rule& rule) {
  const std::string key = key_of(rule);
  if (const auto found = stated_.find(buffer); found != stated_.end() && found->second.key == key) {
    return found->second.answer;
  }
  stated_.erase(buffer);
  const auto* program = std::get_if<expr::Program>(&*rule.answer);
  const bool is_total = program != nullptr && rule.as == As::sum;
  const expr::View& live = runner_.workspace().live(buffer);
  const ElementType total_type = !is_summed_exactly(live.type, rule) ? ElementType::float64
                                 : live.type == ElementType::uint64  ? ElementType::uint64
                                                                     : ElementType::int64;
  Array array(runner_.device(), is_total ? expr::View{nullptr, total_type, 1} : live);
  fill(runner_.device(), array.view, for_input_set(*rule.answer, inputs_.input_set),
       runner_.workspace().starting_buffers());
  const std::string source = program != nullptr
                                 ? fmt::format("`{}`", program->text)
                                 : std::get<DataFile>(*rule.answer).path.filename().string();
  return stated_.emplace(buffer, StatedAnswer{key, {runner_.device(), std::move(array), source}})
      .first->second.answer;
}

Comparison Checker::compare(const Runnable& runnable, std::span<const Rule> rules,
                            bool with_decoys) {
  Workspace& workspace = runner_.workspace();
  Comparison result;
  for (std::size_t buffer = 0; buffer < rules.size() && !result.wrong; ++buffer) {
    Rule rule = rules[buffer];
    if (!rule.is_shared()) continue;
    const bool changed = runnable.changes.contains(buffer);
    const bool stated = is_stated(rule);
    KeptAnswer* kept = stated ? nullptr : kept_answer(buffer, rule);
    if (!stated && kept == nullptr) {
      if (changed) result.unanswered.push_back(buffer);
      continue;
    }
    // An earlier output of the same code shows a fault if it differs, but confirms nothing.
    if (!stated && changed && kept->from == runnable.owner) result.unanswered.push_back(buffer);
    if (!stated && !changed && !kept->changed) continue;
    if (!stated && rule.answer) {  // each of the two may be off by the tolerance
      rule.rtol *= 2;
      if (rule.atol) *rule.atol *= 2;
    }
    Answer& answer = stated ? stated_answer(buffer, rule) : kept->answer;
    if (rule.as == As::sorted) workspace.mark_changed({buffer});
    allow_for_types(workspace.live(buffer).type, answer.view().type, rule);
    if (const auto* file = stated ? std::get_if<DataFile>(&*rule.answer) : nullptr;
        file != nullptr && file->layout.type && runner_.task().buffers[buffer].converted_from)
      allow_for_types(workspace.live(buffer).type, *file->layout.type, rule);
    const AnswerFor again = [&](OtherInputs inputs) {
      return answer_for(inputs, runner_, runnable, answer,
                        [&] { return answer_again(kept, buffer, rule); });
    };
    const auto [held_to, difference] = difference_from(answer, kept, again, runnable, buffer, rule);
    result.disputes_output =
        difference.wrong && kept != nullptr &&
        (kept->changed ||
         starts_as_constant(
             runner_.task().buffers[declared_index(runner_.task().buffers, buffer)]));
    result.wrong = difference.wrong;
    result.needed_tolerance = difference.needed_tolerance;
    if (!result.wrong && !changed && reads(rule.answer, buffer)) continue;  // this shows no work
    result.max_error = std::max(result.max_error.value_or(0), difference.max_error);
    if (!stated || result.wrong) result.against.reset();
    if (!stated && kept->from.is_variant()) result.against = kept->from.variant;
    if (with_decoys && !result.wrong && (!result.weakness || result.weakness->of_data)) {
      if (auto weakness =
              find_weakness(runner_, runnable, buffer, rule, *held_to, difference, again))
        result.weakness = weakness;
    }
  }
  return result;
}

// Returns the answer that the buffer was held to in the end. Its source runs again only if the
// buffer has failed.
std::pair<Answer*, Difference> Checker::difference_from(Answer& answer, const KeptAnswer* kept,
                                                        const AnswerFor& again,
                                                        const Runnable& runnable,
                                                        std::size_t buffer, const Rule& rule) {
  const expr::View& live = runner_.workspace().live(buffer);
  const std::string& name = runner_.workspace().name(buffer);
  Answer* held_to = &answer;
  Difference difference = answer.difference(name, live, rule);
  if (!difference.wrong || (kept != nullptr ? !kept->changed : rule.as == As::sum))
    return {held_to, difference};
  if (Answer* own = has_converted_inputs(runner_, runnable) ? again({}) : nullptr) {
    held_to = own;
    difference = own->difference(name, live, rule);
  }
  // The default tolerance of 8-bit types is a whole step, and a few steps would pass anything.
  if (!difference.needed_tolerance || !rule.is_default || rule.as != As::elements ||
      !is_floating(answer.view().type) ||
      std::min(size_of(live.type), size_of(answer.view().type)) == 1)
    return {held_to, difference};
  const Answer* nudged = again({.are_nudged = true});
  if (nudged == nullptr) return {held_to, difference};
  if (is_within_rounding(runner_.device(), live, *held_to, nudged->view(), rule))
    return {held_to,
            {std::nullopt, difference.max_error, difference.mean_error, 0, true, &nudged->view()}};
  // In `float`, a long sum or TF32 is right and yet far beyond the noise.
  if (size_of(live.type) < 4) difference.needed_tolerance->may_be_rounding = false;
  return {held_to, difference};
}

// Works the answer out from the live buffers. Throws Unsupported if nothing can.
Array Checker::answer_again(const KeptAnswer* kept, std::size_t buffer, const Rule& rule) {
  Workspace& workspace = runner_.workspace();
  if (kept != nullptr) {
    Runnable* source = find_source_(kept->from);
    if (source == nullptr)
      throw backend::Unsupported(
          "the reference or variant that gave the answer has failed; fix that first");
    runner_.run_untimed(*source);
    runner_.check_guard_zones(source->owner);
    return copy_of(runner_.device(), workspace.live(kept->buffer));
  }
  if (std::holds_alternative<DataFile>(*rule.answer))
    throw backend::Unsupported(
        "a file holds the answer for the first inputs only; give the answer with `reference: {cpu: "
        "FUNCTION}` instead");
  std::vector<expr::View> inputs = workspace.starting_buffers();
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = workspace.live(i);
  Array answer(runner_.device(), workspace.live(buffer));
  fill(runner_.device(), answer.view, for_input_set(*rule.answer, inputs_.input_set), inputs);
  return answer;
}

std::optional<results::Accuracy> Checker::accuracy_of(const Runnable& runnable,
                                                      std::span<const Rule> rules, bool is_exact) {
  std::optional<results::Accuracy> worst;
  for (const std::size_t buffer : runnable.changes) {
    if (buffer >= rules.size()) break;
    const Rule& rule = rules[buffer];
    KeptAnswer* kept = is_stated(rule) ? nullptr : kept_answer(buffer, rule);
    if (rule.as == As::skip || rule.as == As::test || (!is_stated(rule) && kept == nullptr))
      continue;
    const expr::View& live = runner_.workspace().live(buffer);
    if (!worst) worst.emplace();
    worst->rounding = std::max(worst->rounding, default_rtol(live.type) / 10);
    if (is_exact || (kept != nullptr && kept->from == runnable.owner)) continue;
    Answer& answer = kept != nullptr ? kept->answer : stated_answer(buffer, rule);
    worst->relative_error = std::max(worst->relative_error, answer.relative_error(live, rule));
  }
  return worst;
}

// Integers start as zeros instead of poison, because they may be indices.
std::optional<Comparison> Checker::run_without_head_start(Runnable& runnable,
                                                          std::span<const Rule> rules,
                                                          const std::function<void()>& run) {
  Workspace& workspace = runner_.workspace();
  for (const std::size_t buffer : runnable.uses) {
    const Rule& rule = rules[buffer];
    if (!rule.answer || rule.as != As::elements || rule.by_own_reference ||
        workspace.is_output(buffer))
      continue;
    if (reads(rule.answer, buffer)) continue;
    const std::string& name = workspace.name(buffer);
    Answer& answer = stated_answer(buffer, rule);
    bool& start_differs = stated_.at(buffer).start_differs;
    start_differs = start_differs || !answer.accepts(workspace.starting_buffers()[buffer], rule);
    if (start_differs) continue;

    const expr::View& live = workspace.live(buffer);
    const std::uint16_t pattern = is_floating(live.type) ? poisons[1] : 0;
    workspace.restore();
    workspace.repoison(buffer, pattern);
    const backend::FindPattern find_unwritten{live, answer.view(), pattern, true, false};
    const std::int64_t to_write = runner_.device().tally(find_unwritten).count;
    run();
    workspace.find_changes();
    runner_.check_guard_zones(runnable.owner);
    const Difference difference = answer.difference(name, live, rule);
    if (!difference.wrong) continue;
    const backend::Tally unwritten = runner_.device().tally(find_unwritten);
    if (unwritten.count < to_write && unwritten.count >= difference.wrong_elements) {
      return Comparison{.wrong = fmt::format(
                            "leaves {}[{}] unwritten, and {} of {} elements in all; the buffer's "
                            "`init` is the answer already, which hides that",
                            name, unwritten.first, unwritten.count, live.size)};
    }
    return Comparison{
        .weakness =
            Weakness{fmt::format("{} starts as its answer, so a kernel that does nothing would "
                                 "pass; leave out its `init`, or use inputs that change it",
                                 name),
                     /*of_data=*/true}};
  }
  return std::nullopt;
}

}  // namespace gpuexp::measure
