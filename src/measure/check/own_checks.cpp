#include "measure/check/own_checks.h"

#include <fmt/core.h>

#include "measure/check/rule_tests.h"
#include "measure/check/snapshot.h"

namespace gpuexp::measure {
namespace {

// A variant must not pass by other checks while the reference that it was given goes unused.
void refuse_unused(const Runnable& runnable, std::span<const Rule> rules,
                   const Workspace& workspace) {
  const auto is_checked = [&](std::size_t buffer) {
    return buffer < rules.size() && rules[buffer].as != Rule::As::skip;
  };
  const auto output = std::ranges::find_if(runnable.changes, is_checked);
  if (output == runnable.changes.end()) return;
  const std::string& name = workspace.name(*output);
  throw backend::Unsupported(Failure{
      Status::wrong,
      rules[*output].as != Rule::As::test
          ? fmt::format("the reference does not write {0}; name {0} in its `args` or `returns`",
                        name)
          : fmt::format("the reference goes unused, since the test under `check` judges {0} "
                        "instead; to use the reference, add `check: {{{0}: {{}}}}` to this variant",
                        name)});
}

}  // namespace

void OwnChecks::load(std::size_t variant) try {
  const Task::Variant& given = runner_.task().variants[variant];
  if (given.reference.empty() && given.tests.empty()) return;
  Loaded loaded;
  if (!given.reference.empty())
    loaded.reference = runner_.load(own_checks_of(variant), given.reference);
  for (std::size_t buffer = 0; buffer < given.rules.size(); ++buffer) {
    if (given.rules[buffer].as != Rule::As::test) continue;
    loaded.tests.emplace(buffer,
                         runner_.load(own_checks_of(variant), given.tests[loaded.tests.size()]));
  }
  loaded_[variant] = std::move(loaded);
} catch (const backend::Unsupported& error) {
  fail_(variant, error.failure());
}

void OwnChecks::switch_inputs(const InputChanges& inputs) {
  inputs_ = inputs;
  answers_.clear();
}

Comparison OwnChecks::compare(const Runnable& runnable, std::span<const Rule> rules,
                              bool with_decoys) {
  const std::size_t variant = runnable.owner.variant;
  if (!loaded_.contains(variant) || failed_.contains(variant)) return {};
  Loaded& loaded = loaded_.at(variant);
  auto& [reference, tests, first_outputs] = loaded;
  try {
    Comparison result;
    if (reference) {
      result =
          compare_with_reference(runnable, *reference, {rules.begin(), rules.end()}, with_decoys);
      if (with_decoys && !result.wrong && !result.max_error)
        refuse_unused(runnable, rules, runner_.workspace());
    }
    for (auto& [buffer, test] : tests) {
      if (!result.wrong) result.merge(run_test(runner_, runnable, buffer, test, with_decoys));
      if (with_decoys && !result.wrong)
        first_outputs.emplace(buffer, copy_of(runner_.device(), runner_.workspace().live(buffer)));
      if (!result.wrong && !result.weakness)
        result.weakness = try_first_output(runnable, buffer, loaded);
    }
    return result;
  } catch (const backend::Unsupported& error) {
    failed_.insert(variant);
    fail_(variant, error.failure());
    return {};
  }
}

// A test that takes one output for two sets of random inputs does not look at them. Scaled inputs
// do not count, since they may well have the same answer.
std::optional<Weakness> OwnChecks::try_first_output(const Runnable& runnable, std::size_t buffer,
                                                    Loaded& loaded) {
  const auto is_new = [&](std::size_t i) { return inputs_.changed.contains(i); };
  if (!loaded.first_outputs.contains(buffer) || !inputs_.scaled.empty() ||
      std::ranges::none_of(runnable.uses, is_new) ||
      !passes_with(loaded.first_outputs.at(buffer).view, runner_, runnable, buffer,
                   loaded.tests.at(buffer)))
    return std::nullopt;
  return Weakness{"the test of " + runner_.workspace().name(buffer) +
                  " under `check` also passes the output for other inputs; make it compare the "
                  "output with the inputs"};
}

Comparison OwnChecks::compare_with_reference(const Runnable& runnable, Runnable& reference,
                                             std::vector<Rule> rules, bool with_decoys) {
  std::string key = identity_of(runner_.task().variants[runnable.owner.variant].reference);
  for (Rule& rule : rules) {
    if (!std::exchange(rule.by_own_reference, false) || !rule.is_shared()) rule.as = Rule::As::skip;
    rule.answer.reset();
    key += rule.as == Rule::As::skip ? '0' : '1';
  }
  if (!answers_.contains(key)) {
    Checker checker(runner_, [&reference](Owner) { return &reference; }, inputs_);
    Snapshot(runner_, runnable.changes).around([&] {
      if (const auto failure = checker.run_reference(reference, rules, "its own reference"))
        throw backend::Unsupported(*failure);
    });
    answers_.emplace(key, std::move(checker));
  }
  return answers_.at(key).compare(runnable, rules, with_decoys);
}

}  // namespace gpuexp::measure
