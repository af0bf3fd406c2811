// The value of an expression, given the parameters. All of these throw InputError.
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

// A name that is not in scope is a bare word. A whole real number becomes an integer, as `1e6` and
// `log2(64)` do, unless it comes from a number with a decimal point.
Value value_of(const Expression& expression, const Scope& scope);

Number number_of(const Expression& expression, const Scope& scope);
std::int64_t whole_of(const Expression& expression, const Scope& scope);

// A place in a buffer: `in + n / 2`.
struct Place {
  std::optional<std::size_t> buffer;  // none for `null`
  std::int64_t offset = 0;
};

// Nothing if the expression is not a place.
std::optional<Place> place_of(const Expression& expression, const Scope& scope,
                              std::span<const std::string> buffers);

// Reads "'n / k' PROBLEM (n = 4, k = 0)ADVICE".
[[noreturn]] void refuse(const Expression& expression, const Scope& scope, std::string_view problem,
                         std::string_view advice = {});

// Works out the terms of one expression. A fault in arithmetic is kept, not thrown.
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
