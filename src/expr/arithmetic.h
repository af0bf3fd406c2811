// The semantics of each operator and function. nvcc compiles this header too, as C++17.
#pragma once

#include "expr/element.h"

namespace gpuexp::expr {

enum class Op {
  // These operations push a number. The operand is its bits, or a random call's ordinal.
  whole,
  real,
  index,
  rand,
  randn,
  // These operations skip as many instructions as the operand says.
  jump,
  jump_if_false,  // pops its condition
  // These operations replace the top of the stack.
  read,  // loads an element of the buffer that the operand indexes
  negate,
  logical_not,
  bit_not,
  floor,
  ceil,
  abs,
  sqrt,
  log2,
  exp,
  log,
  sin,
  cos,
  tanh,
  round,
  // These operations replace the top two numbers with one.
  add,
  subtract,
  multiply,
  divide,
  divide_exactly,  // divides two integers without truncating
  divide_up,       // `ceil(a / b)`, exact beyond 2^53
  remainder,
  power,
  min,
  max,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal
};

// The functions below write `fault` only when they fail, and their result is then meaningless.

GPUEXP_HOST_DEVICE inline Number fail(Fault why, Fault& fault) {
  fault = why;
  return {};
}

GPUEXP_HOST_DEVICE inline Number truth(bool holds) { return whole_number(holds ? 1 : 0); }

// Returns an integer if `value` has no fraction and fits in 64 bits, and otherwise a real number.
GPUEXP_HOST_DEVICE inline Number whole_if_possible(double value) {
  Fault fault = Fault::none;
  const std::int64_t whole = to_whole(real_number(value), fault);
  return fault == Fault::none ? whole_number(whole) : real_number(value);
}

GPUEXP_HOST_DEVICE inline std::int64_t checked_product(std::int64_t a, std::int64_t b,
                                                       Fault& fault) {
  const auto product =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  // A product that wrapped differs from the estimate by 2^64 or more, far more than rounding.
  const double estimate = static_cast<double>(a) * static_cast<double>(b);
  if (std::fabs(estimate - static_cast<double>(product)) > 0x1p62) fault = Fault::overflow;
  return product;
}

GPUEXP_HOST_DEVICE inline Number checked_power(std::int64_t base, std::int64_t exponent,
                                               Fault& fault) {
  std::int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = checked_product(result, base, fault);
    if (exponent > 1) base = checked_product(base, base, fault);
  }
  return whole_number(result);
}

GPUEXP_HOST_DEVICE inline Number divide_wholes(Op op, std::int64_t a, std::int64_t b,
                                               Fault& fault) {
  if (b == 0) return fail(Fault::division_by_zero, fault);
  if (b == -1) return whole_number(op == Op::remainder ? 0 : checked_product(a, b, fault));
  const std::int64_t quotient = a / b;
  const std::int64_t remainder = a - quotient * b;
  if (op == Op::remainder) return whole_number(remainder);
  if (op == Op::divide || remainder == 0) return whole_number(quotient);
  if (op == Op::divide_up) return whole_number(quotient + ((remainder > 0) == (b > 0) ? 1 : 0));
  return real_number(static_cast<double>(a) / static_cast<double>(b));
}

GPUEXP_HOST_DEVICE inline Number apply_to_wholes(Op op, std::int64_t a, std::int64_t b,
                                                 Fault& fault) {
  switch (op) {
    case Op::add:
      if (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) return fail(Fault::overflow, fault);
      return whole_number(a + b);
    case Op::subtract:
      if (b > 0 ? a < INT64_MIN + b : a > INT64_MAX + b) return fail(Fault::overflow, fault);
      return whole_number(a - b);
    case Op::multiply:
      return whole_number(checked_product(a, b, fault));
    case Op::power:
      return checked_power(a, b, fault);
    case Op::min:
      return whole_number(a < b ? a : b);
    case Op::max:
      return whole_number(a > b ? a : b);
    case Op::shift_left:
    case Op::shift_right: {
      if (b < 0 || b > 63) return fail(Fault::overflow, fault);
      if (op == Op::shift_right) return whole_number(a >> b);
      const auto shifted = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) << b);
      return shifted >> b == a ? whole_number(shifted) : fail(Fault::overflow, fault);
    }
    case Op::bit_and:
      return whole_number(a & b);
    case Op::bit_or:
      return whole_number(a | b);
    case Op::bit_xor:
      return whole_number(a ^ b);
    default:
      return divide_wholes(op, a, b, fault);
  }
}

GPUEXP_HOST_DEVICE inline double apply_to_reals(Op op, double a, double b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::remainder:
      return std::fmod(a, b);
    case Op::power:
      return std::pow(a, b);
    case Op::min:
      return std::fmin(a, b);
    case Op::max:
      return std::fmax(a, b);
    default:
      return a / b;
  }
}

template <typename T>
GPUEXP_HOST_DEVICE inline bool compare(Op op, const T& a, const T& b) {
  switch (op) {
    case Op::less:
      return a < b;
    case Op::less_equal:
      return a <= b;
    case Op::greater:
      return a > b;
    case Op::greater_equal:
      return a >= b;
    default:
      return (a == b) == (op == Op::equal);
  }
}

// Infinities and NaN from a buffer propagate. Producing one from finite operands is a fault.
GPUEXP_HOST_DEVICE inline Number apply(Op op, Number a, Number b, Fault& fault) {
  const bool wholes = !a.is_real && !b.is_real;
  const double x = a.as_real();
  const double y = b.as_real();
  if (op >= Op::less) return truth(wholes ? compare(op, a.whole, b.whole) : compare(op, x, y));
  if (op >= Op::shift_left || (wholes && (op != Op::power || b.whole >= 0))) {
    const std::int64_t left = to_whole(a, fault);
    return apply_to_wholes(op, left, to_whole(b, fault), fault);
  }
  const bool divides = op >= Op::divide && op <= Op::remainder;
  if ((divides && y == 0) || (op == Op::power && x == 0 && y < 0)) {
    return fail(Fault::division_by_zero, fault);
  }
  const double result = apply_to_reals(op, x, y);
  if (!std::isfinite(result) && std::isfinite(x) && std::isfinite(y)) {
    return fail(std::isnan(result) ? Fault::undefined : Fault::overflow, fault);
  }
  return op == Op::divide_up ? whole_if_possible(std::ceil(result)) : real_number(result);
}

GPUEXP_HOST_DEVICE inline Number apply(Op op, Number a, Fault& fault) {
  const double x = a.as_real();
  switch (op) {
    case Op::logical_not:
      return truth(!a.is_true());
    case Op::bit_not:
      return whole_number(~to_whole(a, fault));
    case Op::floor:
      return a.is_real ? whole_if_possible(std::floor(x)) : a;
    case Op::ceil:
      return a.is_real ? whole_if_possible(std::ceil(x)) : a;
    case Op::sqrt:
      return x < 0 ? fail(Fault::undefined, fault) : real_number(std::sqrt(x));
    case Op::log2:
      return x <= 0 ? fail(Fault::undefined, fault) : real_number(std::log2(x));
    case Op::log:
      return x <= 0 ? fail(Fault::undefined, fault) : real_number(std::log(x));
    case Op::exp:
      return std::isinf(std::exp(x)) ? fail(Fault::overflow, fault) : real_number(std::exp(x));
    case Op::sin:
      return real_number(std::sin(x));
    case Op::cos:
      return real_number(std::cos(x));
    case Op::tanh:
      return real_number(std::tanh(x));
    case Op::round:
      return a.is_real ? whole_if_possible(std::round(x)) : a;
    default:
      if (op == Op::abs && !std::signbit(x)) return a;
      return a.is_real ? real_number(-x) : whole_number(checked_product(a.whole, -1, fault));
  }
}

}  // namespace gpuexp::expr
