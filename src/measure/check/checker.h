#pragma once

#include <map>
#include <optional>
#include <string>

#include "measure/check/answers.h"
#include "measure/check/decoys.h"
#include "measure/runner.h"

namespace gpuexp::measure {

struct CheckResult {
  std::optional<std::string> wrong;  // what is, if anything
  std::optional<Shortfall> shortfall;
  std::optional<double> max_error;  // if anything was compared
  bool lacks_answer = false;        // for something that it wrote, and that is not skipped
  std::optional<Weakness> weakness;
  Owner against = nobody;  // whose output it agreed or disagreed with, unless the answer was known
};

// Decides whether what a run has just left in the workspace is right, for one draw of the inputs.
class Checker {
 public:
  Checker(Runner& runner, Draw draw) : runner_(runner), draw_(draw) {}

  // Runs it from the starting state, with that poison in its outputs, and sets its `changes`. Finds
  // what is wrong whatever the answer: an unwritten output or a NaN, or by StrayWrite a write
  // outside. `run` runs it on the workspace as it stands, perhaps several times.
  std::optional<std::string> run_and_find_defect(Runnable& runnable, std::span<const Rule> rules,
                                                 std::uint16_t poison,
                                                 const std::function<void()>& run);

  // Keeps the buffers as the right answer, where there is none yet and some variant will need it.
  // `rules` are the runnable's own, and `source` names it in messages. One that `leads` answers
  // for the others even where it has a known answer itself.
  void take_reference(const Runnable& runnable, std::span<const Rule> rules,
                      const std::string& source, bool leads);

  // Compares the buffers with the known answers, and otherwise with the reference's.
  CheckResult compare(const Runnable& runnable, std::span<const Rule> rules, bool with_strength);

 private:
  struct Reference {
    Answer answer;
    bool changed = false;
    Owner from = nobody;
  };
  struct Known {
    std::string key;
    Answer answer;
  };

  bool is_known(const Rule& rule) const;
  Answer& known_answer(std::size_t buffer, const Rule& rule);
  std::optional<std::string> find_unwritten(std::size_t buffer, const Rule& rule,
                                            std::uint16_t poison,
                                            const std::function<void(std::uint16_t)>& run_from);

  Runner& runner_;
  Draw draw_;
  // By buffer, and by the answer that they stand in for where that holds only for the first draw.
  std::map<std::pair<std::size_t, std::string>, Reference> references_;
  std::map<std::size_t, Known> known_;  // the latest for each buffer
};

}  // namespace gpuexp::measure
