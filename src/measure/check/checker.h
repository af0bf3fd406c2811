#pragma once

#include <map>
#include <optional>
#include <string>

#include "measure/check/answers.h"
#include "measure/check/decoys.h"
#include "measure/check/input_sets.h"

namespace gpuexp::measure {

// Compares what a run has just left in the workspace with the answers for one input set.
class Checker {
 public:
  Checker(Runner& runner, InputChanges inputs = {}) : runner_(runner), inputs_(std::move(inputs)) {}

  // Runs the code from the starting state, with that poison in its outputs, and sets its `changes`.
  // Finds the faults that need no answer: an unwritten output, a NaN or, by OutOfBoundsWrite, a
  // write outside a buffer. `run` may be called several times.
  std::optional<std::string> run_and_find_defect(Runnable& runnable, std::span<const Rule> rules,
                                                 std::uint16_t poison,
                                                 const std::function<void()>& run);

  // Keeps the buffers as the right answer, where there is none yet and some variant will need it.
  // `rules` are the runnable's own, and `source` names it in messages. With `answers_for_all`, its
  // output serves the other variants even where a rule states its own answer.
  void keep_as_answer(const Runnable& runnable, std::span<const Rule> rules,
                      const std::string& source, bool answers_for_all);

  // Compares the buffers with the answers that the rules state, and otherwise with the kept ones.
  Comparison compare(const Runnable& runnable, std::span<const Rule> rules, bool with_decoys);

  // A buffer that starts as its stated answer would pass whatever the code skips. This runs the
  // code again without that head start, and gives what that shows, if there is such a buffer.
  std::optional<Comparison> run_without_head_start(Runnable& runnable, std::span<const Rule> rules,
                                                   const std::function<void()>& run);

 private:
  struct KeptAnswer {
    Answer answer;
    bool changed = false;  // the run that gave the answer wrote this buffer
    Owner from = nobody;
  };
  struct StatedAnswer {
    std::string key;
    Answer answer;
    bool start_differs = false;  // the buffer is known not to start as this answer
  };

  bool is_stated(const Rule& rule) const;
  Answer& stated_answer(std::size_t buffer, const Rule& rule);
  std::optional<std::string> find_unwritten(std::size_t buffer, const Rule& rule,
                                            std::uint16_t poison,
                                            const std::function<void(std::uint16_t)>& run_from);

  Runner& runner_;
  InputChanges inputs_;
  // The key is the buffer and, if the kept answer stands in for a stated one that holds only for
  // the first inputs, that one's key.
  std::map<std::pair<std::size_t, std::string>, KeptAnswer> kept_;
  std::map<std::size_t, StatedAnswer> stated_;  // the latest one for each buffer
};

}  // namespace gpuexp::measure
