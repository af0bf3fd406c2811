#pragma once

#include <functional>

#include "expr/program.h"
#include "expr/scope.h"

namespace gpuexp::expr {

// Resolves the buffers that an expression names. Both callbacks may throw InputError.
struct BufferResolver {
  // Returns the index in Machine::buffers of the buffer that `name[index]` reads.
  std::function<std::size_t(const Term&)> buffer;
  // Returns the element of buffer 0 that holds `max(name)`. If set, `i` is an ordinary name.
  std::function<std::size_t(const Term&)> aggregate;
};

// The expression must have passed `check_names`. Throws InputError.
Program compile(const Expression& expression, const Scope& scope, const BufferResolver& resolver);

// Returns the seed of the random numbers for the buffer or symbol `name`.
std::uint64_t stream_of(std::uint64_t seed, std::string_view name);

}  // namespace gpuexp::expr
