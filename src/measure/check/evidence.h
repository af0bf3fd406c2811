// What the checks saw. They only append observations; decision.h draws the conclusions.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "measure/activity.h"
#include "task/task.h"

namespace gpuexp::measure {

// The least `rtol`, or else `atol`, that would let a wrong buffer pass.
struct NeededTolerance {
  std::optional<double> rtol;
  double atol = 0;
  bool may_be_rounding = false;             // the error is small enough for rounding to explain it
  ElementType type = ElementType::float32;  // of the buffer
};

// Why a wrong answer would have passed a check too.
struct Weakness {
  std::string why;       // ends with what to change
  bool of_data = false;  // the answer is trivial, so a check on other inputs can make up for it
  bool is_gap = false;   // the reference gave no answer, which counts at `check_at` too
};

// How the buffers that a run left compare with their answers.
struct Comparison {
  std::optional<std::string> wrong;  // a description of the first fault
  std::optional<NeededTolerance> needed_tolerance;
  std::optional<double> max_error;      // nullopt if no buffer was compared
  bool is_tested = false;               // a buffer has passed a test
  std::vector<std::size_t> unanswered;  // the buffers that the run wrote, and that have no answer
  std::optional<Weakness> weakness;
  std::optional<std::size_t> against;  // the variant whose output served as the answer
  bool disputes_output = false;  // the fault is in an output of that variant, and not in an input
  std::optional<std::size_t> agrees_with;  // an earlier variant that is wrong in the same way

  bool lacks_answer() const { return !unanswered.empty(); }

  // Adds what a comparison of other buffers found. Nothing may be wrong so far.
  void merge(Comparison other) {
    wrong = std::move(other.wrong);
    needed_tolerance = other.needed_tolerance;
    max_error = std::max(max_error, other.max_error);
    is_tested |= other.is_tested;
    unanswered.insert(unanswered.end(), other.unanswered.begin(), other.unanswered.end());
    if (other.weakness && (!weakness || weakness->of_data)) weakness = std::move(other.weakness);
    if (wrong) against = other.against;
  }
};

enum class Check {
  execution,           // loading or running the code, apart from any comparison
  crash,               // the worker ended or hung in an earlier attempt at the task
  before_timing,       // a run on the first inputs
  without_head_start,  // a run in which no output starts as its answer
  after_timing,        // a run on the first inputs, through the graph that was timed
  new_inputs,          // a run on other inputs, through the graph that was timed
  replay,              // timed runs of host code on inputs that it has and has not seen
  inspection,          // runs of the instrumented code
  fault_location,      // a run of a failed variant's instrumented code, to find the faulty line
};

enum class Outcome {
  passed,
  failed,
  inconclusive,  // the output differs, but on inputs that a right variant need not take
  could_not_run,
};

struct Observation {
  Owner subject;  // `nobody` stands for every variant of the task
  Check check = Check::execution;
  Outcome outcome = Outcome::failed;
  Failure failure;  // says why, unless the check passed
  Comparison comparison;
  std::size_t check_at = 0;     // as in Activity
  bool inputs_differed = true;  // false if Check::new_inputs had to repeat the subject's inputs
  bool on_scaled_inputs = false;
};

// Returns what a comparison shows of a variant.
inline Observation observation_of(std::size_t variant, Check check, Comparison comparison) {
  return {variant_at(variant),
          check,
          comparison.wrong ? Outcome::failed : Outcome::passed,
          {Status::wrong, comparison.wrong.value_or("")},
          std::move(comparison)};
}

// The observations of one task, in the order in which they were made.
using Evidence = std::vector<Observation>;

// Returns the subject's crash in an earlier attempt, or null.
inline const Observation* find_crash(const Evidence& evidence, Owner subject) {
  const auto found = std::ranges::find_if(evidence, [&](const Observation& seen) {
    return seen.check == Check::crash && seen.subject == subject;
  });
  return found != evidence.end() ? &*found : nullptr;
}

}  // namespace gpuexp::measure
