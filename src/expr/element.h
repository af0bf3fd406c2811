// Numbers, and their place in a buffer. nvcc compiles this header too, as C++17.
#pragma once

#include <cstdint>

#include "values/element_type.h"

namespace gpuexp::expr {

struct Number {
  bool is_real = false;
  std::int64_t whole = 0;
  double real = 0;
  GPUEXP_HOST_DEVICE double as_real() const { return is_real ? real : static_cast<double>(whole); }
};

enum class Fault { none, overflow, division_by_zero, fraction, does_not_fit, index_out_of_range };

// Elements in host or device memory.
struct View {
  void* data = nullptr;
  ElementType type = ElementType::uint8;
  std::int64_t size = 0;
  GPUEXP_HOST_DEVICE std::int64_t size_bytes() const { return size * size_of(type); }
};

// A uint64 beyond int64's range comes back as a real number.
GPUEXP_HOST_DEVICE inline Number load(const View& view, std::int64_t i);

// Rounds to a floating type, to the nearest. A fraction for an integer type, or a finite number
// beyond the type's range, is a fault and stores nothing.
GPUEXP_HOST_DEVICE inline Fault store(const View& view, std::int64_t i, Number number);

}  // namespace gpuexp::expr
