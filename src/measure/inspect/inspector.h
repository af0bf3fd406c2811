// `--inspect`: runs of the variants' instrumented code, which are never timed.
#pragma once

#include "measure/check/examination.h"

namespace gpuexp::measure {

// Whether there is something to learn of the row: of one that has failed, the line that strays.
bool is_inspected(const Task& task, const results::Point& record, std::size_t row);

// For between the examination's first check and its later ones. Gives each row its inspection, and
// rejects those that stray or race.
void inspect(Runner& runner, Examination& examination, const Failures& failures,
             results::Point& record);

}  // namespace gpuexp::measure
