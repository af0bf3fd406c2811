#pragma once

#include <map>
#include <optional>
#include <string>

#include "measure/answers.h"
#include "measure/bench.h"

namespace gpuexp::measure {

struct Finding {
  std::optional<std::string> wrong;  // what is, if anything
  bool checked = false;              // all that it wrote, and is not skipped, met an answer
  Actor met = nobody;  // whose answer it agreed or disagreed with, unless that was a known one
};

// Decides whether what a run has just left in the workspace is right.
class Checker {
 public:
  explicit Checker(Bench& bench) : bench_(bench) {}

  // Sets `contender.changes`, and finds what is wrong whatever the answer: an unwritten
  // output or a NaN, or by StrayWrite a write outside. It may call `run_again`, which runs the
  // contender on the workspace as it stands.
  std::optional<std::string> find_defect(Contender& contender, std::span<const plan::Rule> rules,
                                         const std::function<void()>& run_again);

  // Keeps the buffers as the right answer, where there is none yet and some variant will need it.
  // `rules` are the contender's own, and `source` names it in messages.
  void take_reference(const Contender& contender, std::span<const plan::Rule> rules,
                      const std::string& source);

  // Compares the buffers with the known answers, and otherwise with the reference's.
  Finding compare(const Contender& contender, std::span<const plan::Rule> rules);

 private:
  std::optional<std::string> find_unwritten(std::size_t buffer, const plan::Rule& rule,
                                            const std::function<void()>& run_again);
  Answer& known_answer(std::size_t buffer, const plan::Rule& rule);

  struct Reference {
    Answer answer;
    bool changed = false;
    Actor from = nobody;
  };
  struct Known {
    std::string key;
    Answer answer;
  };

  Bench& bench_;
  std::map<std::size_t, Reference> references_;  // by buffer
  std::map<std::size_t, Known> known_;           // the latest for each buffer
};

}  // namespace gpuexp::measure
