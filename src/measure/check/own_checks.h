// The checks that belong to one variant: its own reference, and the tests among its rules.
#pragma once

#include "measure/check/checker.h"

namespace gpuexp::measure {

class OwnChecks {
 public:
  // `fail` is told of a variant whose reference or test cannot run, or gives no answer. Nothing
  // more is then tried for that variant.
  using Fail = std::function<void(std::size_t variant, const Failure&)>;
  OwnChecks(Runner& runner, Fail fail) : runner_(runner), fail_(std::move(fail)) {}

  // This must come before `setup` runs, as all loading does.
  void load(std::size_t variant);

  void switch_inputs(const InputChanges& inputs);

  // Checks what the runnable has just left in the workspace, and leaves that as it is.
  Comparison compare(const Runnable& runnable, std::span<const Rule> rules, bool with_decoys);

  bool has_failed(std::size_t variant) const { return failed_.contains(variant); }

 private:
  struct Loaded {
    std::optional<Runnable> reference;
    std::map<std::size_t, Runnable> tests;       // by their buffers
    std::map<std::size_t, Array> first_outputs;  // what those held for the first inputs
  };

  std::optional<Weakness> try_first_output(const Runnable& runnable, std::size_t buffer,
                                           Loaded& loaded);
  Comparison compare_with_reference(const Runnable& runnable, Runnable& reference,
                                    std::vector<Rule> rules, bool with_decoys);

  Runner& runner_;
  Fail fail_;
  std::map<std::size_t, Loaded> loaded_;
  std::set<std::size_t> failed_;
  InputChanges inputs_;
  std::map<std::string, Checker> answers_;  // the members of a family mostly share a reference
};

}  // namespace gpuexp::measure
