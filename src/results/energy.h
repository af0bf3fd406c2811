// Judges the energy that `--energy` measured.
#pragma once

#include "results/judge.h"

namespace gpuexp::results {

// Sets each row's `joules`, `watts` and `least_energy`.
void judge_energy(const Point& point, Judgement& judgement);

}  // namespace gpuexp::results
