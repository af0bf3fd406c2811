// The checks of one task. docs/checking.md says what each is for.
#pragma once

#include <optional>
#include <variant>

#include "measure/check/checker.h"
#include "results/results.h"

namespace gpuexp::measure {

// Takes wrong variants out of the field, and writes in the record how each one stands.
class Examination {
 public:
  // Loads all that can run, and runs `setup`.
  Examination(Runner& runner, const Failures& failures, results::Point& record);

  ActiveVariants& field() { return field_; }

  // The first check. It leaves each variant with the bracket that is to be timed.
  void before_timing();

  // Two more, through those brackets: on the same inputs, and on a second draw.
  void after_timing();

  bool is_set_up() const { return is_set_up_; }

  // Between those: checks a run of other code than was timed, against the same answers.
  struct Outcome {
    std::optional<std::string> wrong;
    double checksum = 0;  // of what was compared
  };
  Outcome check_other(Runnable& runnable, std::span<const Rule> rules,
                      const std::function<void()>& run);
  void reject(std::size_t row, const std::string& reason, const CheckResult& result = {});

  // Whether the row is weakly checked only because the answer is trivial.
  bool is_weak_by_data(std::size_t row) const;

 private:
  using Helper = std::variant<Runnable, Failure>;  // the setup or the reference

  // What the checks have shown of a variant.
  struct Standing {
    bool checked = false;
    std::optional<Weakness> weakness;
    std::optional<Shortfall> shortfall;
    double checksum = 0;
  };
  // What the others made of one whose output was their answer.
  struct Support {
    bool strong = false;
    std::optional<Weakness> weak;
    bool disputed = false;
  };

  Helper load_helper(Owner owner, const Steps& steps);
  std::optional<Failure> run_setup();
  std::optional<Failure> run_reference();
  void note_failed_reference(const Failure& failure);
  std::vector<std::size_t> order_of_answering() const;
  bool leads(std::size_t row) const;

  void check_first(std::size_t row);
  void check_again(std::size_t row);
  void check_second_draw();
  bool check_redrawn(std::size_t row, bool may_defer);
  bool switch_to(Draw draw);
  void overwrite_leftovers(const Runnable& runnable);

  std::optional<std::string> run_checked(Runnable& runnable, int check);
  CheckResult compare_and_answer(std::size_t row, bool with_strength);
  double checksum_of(const Runnable& runnable);
  double checksum_of(const Runnable& runnable, std::span<const Rule> rules);
  void attempt(std::size_t row, const std::function<void()>& step);
  void write_standings();

  Runner& runner_;
  const Task& task_;
  const Failures& failures_;
  results::Point& record_;
  ActiveVariants field_;
  ActiveVariants
      near_misses_;  // wrong, but run on to find the tolerance that both draws would need
  Helper setup_;
  Helper reference_;
  bool is_set_up_ = true;
  Draw second_draw_;
  std::optional<Checker> checker_;
  std::vector<Standing> standings_;
  std::map<std::size_t, Support> support_;  // in this draw
};

}  // namespace gpuexp::measure
