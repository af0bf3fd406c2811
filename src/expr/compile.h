#pragma once

#include <functional>

#include "expr/program.h"
#include "expr/scope.h"

namespace gpuexp::expr {

// How a program reaches the buffers that its terms name. Both may throw InputError.
struct Links {
  // For `name[index]`: the buffer's place in Machine::buffers.
  std::function<std::size_t(const Term&)> buffer;
  // For `max(name)`: the element of buffer 0 that holds it. Where this is set, `i` is no index.
  std::function<std::size_t(const Term&)> aggregate;
};

// The expression must have passed `check_names`. Throws InputError.
Program compile(const Expression& expression, const Scope& scope, const Links& links);

// The seed of the stream of random numbers that belongs to `name`.
std::uint64_t stream_of(std::uint64_t seed, std::string_view name);

}  // namespace gpuexp::expr
