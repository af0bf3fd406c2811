// What is known of a point before anything runs.
#pragma once

#include <optional>
#include <span>

#include "compile/modules.h"
#include "measure/watch.h"
#include "plan/plan.h"
#include "results/results.h"

namespace gpuexp::measure {

// Why the steps cannot run, if they cannot.
std::optional<Failure> find_obstacle(const plan::Point& point, std::span<const plan::Call> steps,
                                     const compile::Modules& modules);

// The point's record with its launches and code facts; rows that cannot run have their status.
results::Point blank_record(const plan::Point& point, const compile::Modules& modules);

// The header, but for what only the command line or the open device can tell.
results::Header blank_header(const plan::Plan& plan, const compile::Modules& modules);

}  // namespace gpuexp::measure
