// Loads and stores buffer elements of any type. nvcc compiles this header too, as C++17.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "core_types/element_type.h"

namespace gpuexp::expr {

struct Number {
  bool is_real = false;
  std::int64_t whole = 0;
  double real = 0;
  GPUEXP_HOST_DEVICE double as_real() const { return is_real ? real : static_cast<double>(whole); }
  GPUEXP_HOST_DEVICE bool is_true() const { return is_real ? real != 0 : whole != 0; }
};

GPUEXP_HOST_DEVICE inline Number whole_number(std::int64_t value) { return {false, value, 0}; }
GPUEXP_HOST_DEVICE inline Number real_number(double value) { return {true, 0, value}; }

enum class Fault {
  none,
  overflow,
  division_by_zero,
  fraction,
  does_not_fit,
  index_out_of_range,
  undefined  // the result is not a real number, as for sqrt(-1)
};

// A typed array in host or device memory.
struct View {
  void* data = nullptr;
  ElementType type = ElementType::uint8;
  std::int64_t size = 0;
  GPUEXP_HOST_DEVICE std::int64_t size_bytes() const { return size * size_of(type); }
};

template <typename To, typename From>
GPUEXP_HOST_DEVICE inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Converts to an integer. Writes `fault` only if the number has a fraction or does not fit.
GPUEXP_HOST_DEVICE inline std::int64_t to_whole(Number number, Fault& fault) {
  if (!number.is_real) return number.whole;
  if (!(number.real >= -0x1p63 && number.real < 0x1p63)) {
    fault = Fault::overflow;
    return 0;
  }
  if (number.real != std::floor(number.real)) fault = Fault::fraction;
  return static_cast<std::int64_t>(number.real);
}

// A floating-point format of 8 or 16 bits: sign, exponent and `FractionBits` fraction bits. A
// format without infinities has one NaN pattern instead, and encodes infinity as its largest
// number.
template <class Bits, int FractionBits, bool HasInfinity = true>
struct SmallFloat {
  static constexpr int sign = 1 << (8 * sizeof(Bits) - 1);
  static constexpr int one = 1 << FractionBits;
  static constexpr int largest = HasInfinity ? sign - one - 1 : sign - 2;
  static constexpr int min_exponent = 2 - sign / one / 2;

  GPUEXP_HOST_DEVICE static double decode(Bits bits) {
    const int magnitude = bits & (sign - 1);
    if (magnitude > largest + (HasInfinity ? 1 : 0)) return bit_cast<double>(~0ULL >> 1);
    const int scale = magnitude < one ? 0 : magnitude / one - 1;
    const double value = magnitude > largest ? HUGE_VAL
                                             : std::ldexp(1.0 * (magnitude - scale * one),
                                                          scale + min_exponent - FractionBits);
    return bits == magnitude ? value : -value;
  }

  // Rounds once, to the nearest even. A fraction that rounds up carries into the exponent.
  GPUEXP_HOST_DEVICE static Fault encode(double value, Bits& to) {
    const auto bits = bit_cast<std::uint64_t>(value);
    const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023;
    const int scale = exponent < min_exponent ? 0 : exponent - min_exponent;
    double magnitude =
        std::rint(std::ldexp(std::fabs(value), FractionBits - min_exponent - scale)) + scale * one;
    if (magnitude > largest && std::isfinite(value)) return Fault::does_not_fit;
    if (magnitude > largest) magnitude = largest + (HasInfinity ? 1 : 0);
    to = static_cast<Bits>(std::isnan(value) ? sign - 1
                                             : (bits >> 63) * sign + static_cast<int>(magnitude));
    return Fault::none;
  }
};
using Fp8E4m3 = SmallFloat<std::uint8_t, 3, false>;
using Fp8E5m2 = SmallFloat<std::uint8_t, 2>;
using Half = SmallFloat<std::uint16_t, 10>;
using Bfloat16 = SmallFloat<std::uint16_t, 7>;

template <typename T>
GPUEXP_HOST_DEVICE inline T& element(const View& view, std::int64_t i) {
  return static_cast<T*>(view.data)[i];
}

// A uint64 beyond int64's range is returned as a real number.
GPUEXP_HOST_DEVICE inline Number load(const View& view, std::int64_t i) {
  switch (view.type) {
    case ElementType::int8:
      return whole_number(element<std::int8_t>(view, i));
    case ElementType::int16:
      return whole_number(element<std::int16_t>(view, i));
    case ElementType::int32:
      return whole_number(element<std::int32_t>(view, i));
    case ElementType::int64:
      return whole_number(element<std::int64_t>(view, i));
    case ElementType::uint8:
      return whole_number(element<std::uint8_t>(view, i));
    case ElementType::uint16:
      return whole_number(element<std::uint16_t>(view, i));
    case ElementType::uint32:
      return whole_number(element<std::uint32_t>(view, i));
    case ElementType::uint64: {
      const std::uint64_t value = element<std::uint64_t>(view, i);
      return value >> 63 == 0 ? whole_number(static_cast<std::int64_t>(value))
                              : real_number(static_cast<double>(value));
    }
    case ElementType::fp8_e4m3:
      return real_number(Fp8E4m3::decode(element<std::uint8_t>(view, i)));
    case ElementType::fp8_e5m2:
      return real_number(Fp8E5m2::decode(element<std::uint8_t>(view, i)));
    case ElementType::half:
      return real_number(Half::decode(element<std::uint16_t>(view, i)));
    case ElementType::bfloat16:
      return real_number(Bfloat16::decode(element<std::uint16_t>(view, i)));
    case ElementType::float32:
      return real_number(element<float>(view, i));
    default:
      return real_number(element<double>(view, i));
  }
}

GPUEXP_HOST_DEVICE inline Fault store_floating(const View& view, std::int64_t i, double value) {
  constexpr double rounds_to_infinity = 0x1p128 - 0x1p103;
  switch (view.type) {
    case ElementType::fp8_e4m3:
      return Fp8E4m3::encode(value, element<std::uint8_t>(view, i));
    case ElementType::fp8_e5m2:
      return Fp8E5m2::encode(value, element<std::uint8_t>(view, i));
    case ElementType::half:
      return Half::encode(value, element<std::uint16_t>(view, i));
    case ElementType::bfloat16:
      return Bfloat16::encode(value, element<std::uint16_t>(view, i));
    case ElementType::float32:
      if (std::isfinite(value) && std::fabs(value) >= rounds_to_infinity)
        return Fault::does_not_fit;
      element<float>(view, i) = static_cast<float>(value);
      return Fault::none;
    default:
      element<double>(view, i) = value;
      return Fault::none;
  }
}

// Floating types round to the nearest. A fraction for an integer type, or a finite number beyond
// the type's range, is a fault and stores nothing.
GPUEXP_HOST_DEVICE inline Fault store(const View& view, std::int64_t i, Number number) {
  if (is_floating(view.type)) return store_floating(view, i, number.as_real());
  if (view.type == ElementType::uint64 && number.real >= 0x1p63 && number.real < 0x1p64) {
    element<std::uint64_t>(view, i) = static_cast<std::uint64_t>(number.real);
    return Fault::none;
  }
  Fault fault = Fault::none;
  const std::int64_t value = to_whole(number, fault);
  if (fault != Fault::none) return fault == Fault::fraction ? fault : Fault::does_not_fit;

  const int bits = 8 * size_of(view.type);
  const std::int64_t sign = value >> (bits - 1);
  const bool fits = sign == 0 || sign == (is_unsigned(view.type) ? 1 : -1);
  if (!fits) return Fault::does_not_fit;
  if (bits == 8) element<std::uint8_t>(view, i) = static_cast<std::uint8_t>(value);
  if (bits == 16) element<std::uint16_t>(view, i) = static_cast<std::uint16_t>(value);
  if (bits == 32) element<std::uint32_t>(view, i) = static_cast<std::uint32_t>(value);
  if (bits == 64) element<std::int64_t>(view, i) = value;
  return Fault::none;
}

}  // namespace gpuexp::expr
