// Runs the checks of one task at one size. docs/checking.md says what each check is for.
#pragma once

#include <list>
#include <optional>

#include "measure/check/first_outputs.h"
#include "measure/check/own_checks.h"
#include "measure/trial_report.h"

namespace gpuexp::measure {

// Appends what each check shows to the evidence, and stops running a variant once it has failed.
class Examination {
 public:
  // Loads the reference and the variants whose status so far is ok, and runs `setup`. `check_at` is
  // as in Activity.
  Examination(Runner& runner, std::size_t check_at, std::vector<Status> statuses,
              Evidence& evidence, std::span<Measurements> measurements);

  ActiveVariants& active() { return active_; }
  Status status_of(std::size_t variant) const { return statuses_[variant]; }
  bool is_set_up() const { return is_set_up_; }

  // Makes the first check, and leaves each active variant with the graph that is to be timed.
  void before_timing();

  // Makes two more checks through those graphs: on the first inputs, and on new ones. Host code is
  // then timed on inputs that it has never seen.
  void after_timing();

  // Checks a run of code that is not timed against the same answers, between those two calls.
  struct OtherRun {
    std::optional<std::string> wrong;
    double checksum = 0;  // of the buffers that were compared
  };
  OtherRun check_other(Runnable& runnable, std::span<const Rule> rules,
                       const std::function<void()>& run);

  // Appends the observation. A variant that it shows to fail is no longer active.
  void observe(Observation seen);

 private:
  std::optional<Runnable> load_helper(Owner owner, const Steps& steps);
  std::optional<Failure> run_reference();
  std::vector<std::size_t> order_of_answering() const;
  Checker new_checker(const InputChanges& inputs = {});
  bool is_baseline(std::size_t variant) const;

  void check_first(std::size_t variant);
  std::optional<std::size_t> find_agreeing_dissenter(const Runnable& runnable);
  void check_again(std::size_t variant);
  void check_all_on_new_inputs();
  void switch_inputs_and_answers(int input_set);
  void check_each_on_new_inputs(std::vector<std::size_t> order);
  bool check_on_new_inputs(std::size_t variant, bool may_defer);
  void recapture_after_setup(Runnable& runnable);
  void overwrite_leftovers(Runnable& runnable);
  void look_for_replays();

  void launch_for_check(Runnable& runnable, int check_number);
  std::optional<std::string> run_checked(Runnable& runnable, int check_number);
  Comparison compare(const Runnable& runnable, std::span<const Rule> rules, bool with_decoys);
  Comparison compare_and_keep_answer(std::size_t variant, bool with_decoys);
  void attempt(std::size_t variant, const std::function<void()>& step);

  Runner& runner_;
  const Task& task_;
  std::size_t check_at_;
  std::vector<Status> statuses_;
  Evidence& evidence_;
  std::span<Measurements> measurements_;
  ActiveVariants active_;
  ActiveVariants near_misses_;  // are wrong, but run on to find the tolerance that they would need
  std::optional<Runnable> setup_;
  std::optional<Runnable> reference_;
  bool is_set_up_ = false;
  std::optional<InputSets> inputs_;
  std::size_t baseline_;
  std::optional<Checker> checker_;
  OwnChecks own_checks_;
  std::list<Checker> dissenters_;  // each keeps the output of a variant that disputes a rival's
  std::map<std::size_t, FirstOutputs> first_outputs_;  // of each variant with host code
  bool is_answer_unmoved_ = false;  // host code has passed on new inputs with its first output
};

}  // namespace gpuexp::measure
