// The method is Granlund and Montgomery's, from "Division by invariant integers using
// multiplication" (1994).
#include "backend/cuda/code/constant_division.h"

#include <fmt/core.h>

#include <bit>

namespace gpuexp::backend::cuda {

std::vector<std::string> instructions_for(const ConstantDivision& division) {
  const auto& [bits, is_signed, divisor_bits, n, q, t] = division;
  const std::uint64_t all = ~0ULL >> (64 - bits);
  const bool is_negative = is_signed && (divisor_bits >> (bits - 1) & 1) != 0;
  const std::uint64_t divisor = (is_negative ? -divisor_bits : divisor_bits) & all;
  const int shift = 63 - std::countl_zero(divisor - 1);
  const std::string type = fmt::format("{}{}", is_signed ? 's' : 'u', bits);

  std::vector<std::string> steps;
  const auto add = [&](std::string_view opcode, auto into, auto a, auto b) {
    steps.push_back(fmt::format("{}.{} {}, {}, {}", opcode, type, into, a, b));
  };
  // The multiplier is 2^(bits + shift) / divisor, rounded up.
  const __uint128_t scale = __uint128_t{1} << (bits + shift);
  const __uint128_t multiplier = scale / std::max<std::uint64_t>(divisor, 1) + 1;
  const auto literal = [&](__uint128_t value) {
    return fmt::format("{:#x}", static_cast<std::uint64_t>(value) & all);
  };
  if (divisor <= 1 || (!is_signed && std::has_single_bit(divisor))) {
    add("shr", q, n, std::countr_zero(divisor) % bits);
  } else if (is_signed) {
    add("mul.hi", q, n, literal(multiplier));
    add("add", q, q, n);
    add("shr", q, q, shift);
    add("shr", t, n, bits - 1);
    add("sub", q, q, t);
  } else if (multiplier * divisor - scale <= __uint128_t{1} << shift) {
    add("mul.hi", q, n, literal(multiplier));
    add("shr", q, q, shift);
  } else {  // The multiplier needs one more bit than a register has.
    add("mul.hi", t, n, literal(2 * (scale / divisor) + 2 * (scale % divisor) / divisor + 1));
    add("sub", q, n, t);
    add("shr", q, q, 1);
    add("add", q, q, t);
    add("shr", q, q, shift);
  }
  if (is_negative) add("sub", q, 0, q);
  return steps;
}

}  // namespace gpuexp::backend::cuda
