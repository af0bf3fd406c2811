// Weighs the rows' errors against their times.
#pragma once

#include <functional>

#include "results/judge.h"

namespace gpuexp::results {

// Whether the errors of the point's `ok` rows differ by more than rounding.
bool errors_differ(const Point& point);

// Sets each row's `is_unbeaten`. Returns the fastest of the most accurate rows, unless that is as
// accurate as the fastest row of all. `is_slower(a, b)` says whether row a is shown to be slower.
std::optional<std::size_t> weigh_accuracy(
    const Point& point, const std::function<bool(std::size_t, std::size_t)>& is_slower,
    Judgement& judgement);

}  // namespace gpuexp::results
