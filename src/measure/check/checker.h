#pragma once

#include <map>
#include <optional>
#include <string>

#include "measure/check/answers.h"
#include "measure/check/decoys.h"
#include "measure/check/input_sets.h"
#include "results/results.h"

namespace gpuexp::measure {

// Compares what a run has just left in the workspace with the answers for one input set.
class Checker {
 public:
  // Returns the code that gave an answer, or null if it can run no more.
  using FindSource = std::function<Runnable*(Owner)>;

  Checker(Runner& runner, FindSource find_source, InputChanges inputs = {})
      : runner_(runner), find_source_(std::move(find_source)), inputs_(std::move(inputs)) {}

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

  // Runs a reference and keeps its answers for the buffers that those rules, one for each buffer,
  // compare. Returns why it gave none, if it did not.
  std::optional<Failure> run_reference(Runnable& reference, std::vector<Rule> rules,
                                       const std::string& name);

  // Compares the buffers with the answers that the rules state, and otherwise with the kept ones.
  Comparison compare(const Runnable& runnable, std::span<const Rule> rules, bool with_decoys);

  // Returns the error of the runnable's worst output, whatever checks it. `is_exact` says that a
  // comparison with these answers has found none.
  std::optional<results::Accuracy> accuracy_of(const Runnable& runnable,
                                               std::span<const Rule> rules, bool is_exact);

  // A buffer that starts as its stated answer would pass whatever the code skips. This runs the
  // code again without that head start, and gives what that shows, if there is such a buffer.
  std::optional<Comparison> run_without_head_start(Runnable& runnable, std::span<const Rule> rules,
                                                   const std::function<void()>& run);

 private:
  struct KeptAnswer {
    Answer answer;
    bool changed = false;  // the run that gave the answer wrote this buffer
    Owner from = nobody;
    std::size_t buffer = 0;  // the buffer that it was in
  };
  struct StatedAnswer {
    std::string key;
    Answer answer;
    bool start_differs = false;  // the buffer is known not to start as this answer
  };

  bool is_stated(const Rule& rule) const;
  void keep(const Runnable& runnable, std::size_t buffer, const std::string& key,
            const std::string& source);
  KeptAnswer* kept_answer(std::size_t buffer, const Rule& rule);
  std::pair<Answer*, Difference> difference_from(Answer& answer, const KeptAnswer* kept,
                                                 const AnswerFor& again, const Runnable& runnable,
                                                 std::size_t buffer, const Rule& rule);
  Array answer_again(const KeptAnswer* kept, std::size_t buffer, const Rule& rule);
  Answer& stated_answer(std::size_t buffer, const Rule& rule);
  std::optional<std::string> find_unwritten(std::size_t buffer, const Rule& rule,
                                            std::uint16_t poison,
                                            const std::function<void(std::uint16_t)>& run_from);

  Runner& runner_;
  FindSource find_source_;
  InputChanges inputs_;
  // The key is the declared buffer and, if the kept answer stands in for a stated one that holds
  // only for the first inputs, that one's key.
  std::map<std::pair<std::size_t, std::string>, KeptAnswer> kept_;
  std::map<std::size_t, StatedAnswer> stated_;  // the latest one for each buffer
};

}  // namespace gpuexp::measure
