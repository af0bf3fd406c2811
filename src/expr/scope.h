// Evaluates an expression for given parameter values. Every function here throws InputError.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core_types/experiment_types.h"
#include "expr/expression.h"

namespace gpuexp::expr {

// A later entry hides an earlier one of the same name.
using Scope = Params;

const Value* look_up(const Scope& scope, std::string_view name);

// A name that is not in scope evaluates to a bare word. A real number with no fraction, such as
// `1e6` or `log2(64)`, becomes an integer, unless it comes from a literal with a decimal point.
Value value_of(const Expression& expression, const Scope& scope);

Number number_of(const Expression& expression, const Scope& scope);
std::int64_t whole_of(const Expression& expression, const Scope& scope);

// A pointer into a buffer, such as `in + n / 2`. The offset counts elements.
struct BufferPointer {
  std::optional<std::size_t> buffer;  // nullopt for `null`
  std::int64_t offset = 0;
};

// Returns nullopt if the expression is not a pointer.
std::optional<BufferPointer> pointer_of(const Expression& expression, const Scope& scope,
                                        std::span<const std::string> buffers);

// Throws an error that reads "'n / k' PROBLEM (n = 4, k = 0)ADVICE".
[[noreturn]] void refuse(const Expression& expression, const Scope& scope, std::string_view problem,
                         std::string_view advice = {});

// Evaluates the terms of one expression. An arithmetic fault is stored in `fault`, not thrown.
struct Evaluator {
  const Expression& expression;
  const Scope& scope;
  Fault fault = Fault::none;

  Value value(const Term& term);
  Number number(const Term& term);
  const Term& chosen(const Term& choice);
  void refuse_any_fault() const;

 private:
  Number operate(const Term& term);
  Number compare_values(const Term& term);
  Number as_number(const Value& value, const Term& term) const;
};

}  // namespace gpuexp::expr
