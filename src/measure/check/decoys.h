// Whether passing a check means anything. Tighter tolerances would refuse right kernels, so decoys
// that are known to be wrong are tried instead: the buffer as it started, each input of its size,
// the answer shifted by one element, its mean, and the answer for another draw of one input.
// docs/checking.md has the rules.
#pragma once

#include <optional>
#include <string>

#include "measure/check/answers.h"
#include "measure/runner.h"

namespace gpuexp::measure {

// Tries the decoys on a buffer that the runnable has left, and that has passed with that
// difference.
std::optional<Weakness> find_weakness(Runner& runner, const Runnable& runnable, std::size_t buffer,
                                      const Rule& rule, Answer& answer,
                                      const Difference& difference, const AnswerFor& answer_for);

}  // namespace gpuexp::measure
