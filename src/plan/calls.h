#pragma once

#include <string>
#include <vector>

#include "plan/context.h"
#include "plan/point.h"

namespace gpuexp::plan {

// Evaluates the steps, with `for` loops unrolled. Throws InputError.
std::vector<Call> resolve_calls(const std::vector<config::Step>& steps, Context& context,
                                const std::vector<Buffer>& buffers);

// Describes the first device limit that the calls exceed, or returns "" if they can run.
std::string exceeded_limit(const std::vector<Call>& calls, const DeviceInfo& device);

// Gives the call its Python expression, and the buffers and parameters that the expression names.
void resolve_python(const config::Step& step, const Context& context,
                    const std::vector<Buffer>& buffers, Call& call);

// The new options and macros override the source's, and the new include folders are searched first.
void add_flags(const config::Flags& flags, Source& source);

}  // namespace gpuexp::plan
