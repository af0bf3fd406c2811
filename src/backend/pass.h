// Filling and checking, as operations on one index at a time that run wherever the data is.
// nvcc compiles this header too, as C++17.
#pragma once

#include <cmath>
#include <cstdint>
#include <variant>

#include "backend/rounding_passes.h"
#include "expr/evaluate.h"

namespace gpuexp::backend {

// Memory that a pass walks in 16-byte chunks where its alignment allows, and by bytes elsewhere.
struct Bytes {
  struct alignas(16) Chunk {
    std::uint64_t low, high;
  };
  unsigned char* data = nullptr;
  std::int64_t size = 0;

  GPUEXP_HOST_DEVICE std::int64_t chunks() const { return (size + 15) / 16; }
  GPUEXP_HOST_DEVICE Chunk load(std::int64_t i) const {
    if (is_whole(i)) return reinterpret_cast<const Chunk*>(data)[i];
    Chunk chunk{0, 0};
    for (int k = 0; k < 16 && i * 16 + k < size; ++k) {
      (k < 8 ? chunk.low : chunk.high) |= std::uint64_t{data[i * 16 + k]} << (k % 8 * 8);
    }
    return chunk;
  }
  GPUEXP_HOST_DEVICE void store(std::int64_t i, Chunk chunk) const {
    if (is_whole(i)) {
      reinterpret_cast<Chunk*>(data)[i] = chunk;
      return;
    }
    for (int k = 0; k < 16 && i * 16 + k < size; ++k) {
      data[i * 16 + k] =
          static_cast<unsigned char>((k < 8 ? chunk.low : chunk.high) >> (k % 8 * 8));
    }
  }
  GPUEXP_HOST_DEVICE bool is_whole(std::int64_t i) const {
    return reinterpret_cast<std::uintptr_t>(data) % 16 == 0 && i * 16 + 16 <= size;
  }
};

GPUEXP_HOST_DEVICE inline std::uint64_t bits_of(const expr::View& view, std::int64_t i) {
  switch (size_of(view.type)) {
    case 1:
      return static_cast<const std::uint8_t*>(view.data)[i];
    case 2:
      return static_cast<const std::uint16_t*>(view.data)[i];
    case 4:
      return static_cast<const std::uint32_t*>(view.data)[i];
    default:
      return static_cast<const std::uint64_t*>(view.data)[i];
  }
}

GPUEXP_HOST_DEVICE inline std::uint64_t repeated(std::uint16_t pattern) {
  return pattern * 0x0001'0001'0001'0001ULL;
}

struct Copy {
  Bytes to, from;
  std::int64_t indices() const { return to.chunks(); }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally&) const {
#ifdef __CUDA_ARCH__  // the source should take no room in L2 from what is being timed
    if (from.is_whole(i)) {
      const ulonglong2 bits = __ldcs(reinterpret_cast<const ulonglong2*>(from.data) + i);
      return to.store(i, {bits.x, bits.y});
    }
#endif
    to.store(i, from.load(i));
  }
};

// Copies only the listed cache lines, or everything while `list->lines` is null. The list is in
// device memory, so that it can change after the pass is captured.
struct CopyLines {
  static constexpr std::int64_t chunks_per_line = 8;
  struct List {
    const std::int64_t* lines = nullptr;
    std::int64_t count = 0;
  };
  Copy whole;
  const List* list = nullptr;
  std::int64_t threads = 0;
  std::int64_t indices() const { return threads; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    const List listed = *list;
    const bool is_all = listed.lines == nullptr;
    const std::int64_t end = is_all ? whole.to.chunks() : listed.count * chunks_per_line;
    for (; i < end; i += threads) {
      whole(is_all ? i : listed.lines[i / chunks_per_line] * chunks_per_line + i % chunks_per_line,
            tally);
    }
  }
};

// Sets a byte of `flags` for each cache line that differs.
struct FlagChangedLines {
  Bytes a, b, flags;
  std::int64_t indices() const { return a.chunks(); }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally&) const {
    const Bytes::Chunk x = a.load(i);
    const Bytes::Chunk y = b.load(i);
    if (x.low != y.low || x.high != y.high) flags.data[i / CopyLines::chunks_per_line] = 1;
  }
};

struct FillPattern {
  Bytes to;
  std::uint16_t pattern = 0;
  std::int64_t indices() const { return to.chunks(); }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally&) const {
    to.store(i, {repeated(pattern), repeated(pattern)});
  }
};

// Stores one value in every element of a floating type.
struct FillValue {
  expr::View to;
  double value = 0;
  std::int64_t indices() const { return to.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally&) const {
    expr::store_floating(to, i, value);
  }
};

// Marks the chunks that differ.
struct FindChanged {
  Bytes a, b;
  std::int64_t indices() const { return a.chunks(); }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    const Bytes::Chunk x = a.load(i);
    const Bytes::Chunk y = b.load(i);
    if (x.low != y.low || x.high != y.high) tally.mark(i);
  }
};

// Marks each index where "a[i] holds the pattern" equals `a_holds`, and the same of `b` equals
// `b_holds`.
struct FindPattern {
  expr::View a, b;
  std::uint16_t pattern = 0;
  bool a_holds = true;
  bool b_holds = true;
  std::int64_t indices() const { return a.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    if (holds(a, i, pattern) == a_holds && holds(b, i, pattern) == b_holds) tally.mark(i);
  }
  GPUEXP_HOST_DEVICE static bool holds(const expr::View& view, std::int64_t i,
                                       std::uint16_t pattern) {
    const int bytes = size_of(view.type);
    const std::uint64_t filled = repeated(pattern) >> (bytes == 1 ? i % 2 * 8 : 0);
    return bits_of(view, i) == (filled & (~0ULL >> (64 - 8 * bytes)));
  }
};

// Stores the expression's value in each element from `begin` to `end`. Marks those where it has a
// fault, with the fault as the value.
struct Fill {
  expr::View to;
  expr::StackMachine machine;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t indices() const { return end - begin; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    expr::Fault fault = expr::Fault::none;
    const expr::Number number = expr::evaluate(machine, begin + i, fault);
    if (fault == expr::Fault::none) fault = expr::store(to, begin + i, number);
    if (fault != expr::Fault::none) tally.mark(begin + i, static_cast<int>(fault));
  }
};

// Marks the elements that are not within the tolerance.
struct FindWrong {
  expr::View actual, expected;
  Tolerance tolerance;
  std::int64_t indices() const { return actual.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    const double wanted = expr::load(expected, i).as_real();
    bool right = false;
    if (actual.type == expected.type && !is_floating(actual.type) && size_of(actual.type) == 8) {
      // A double cannot tell all 64-bit integers apart.
      const std::uint64_t sign = actual.type == ElementType::int64 ? 1ULL << 63 : 0;
      const std::uint64_t a = bits_of(actual, i) ^ sign, b = bits_of(expected, i) ^ sign;
      right = static_cast<double>(a < b ? b - a : a - b) <=
              tolerance.atol + tolerance.rtol * std::fabs(wanted);
    } else {
      right = tolerance.accepts(expr::load(actual, i).as_real(), wanted);
    }
    if (!right) tally.mark(i);
  }
};

// Marks the elements where both are finite, with how far `a[i + shift]` is from `b[i]`.
struct Distance {
  expr::View a, b;
  std::int64_t shift = 0;
  double rounding = 0;      // this share of `b[i]` is taken off each distance
  double small = HUGE_VAL;  // if it is finite, only a nonzero `b[i]` of at most this size counts
  double relative_to = -1;  // unless it is negative, distances are divided by it plus |b[i]|
  std::int64_t indices() const { return b.size - shift; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    const double expected = expr::load(b, i).as_real();
    const double size = std::fabs(expected);
    const double gap = std::fabs(expr::load(a, i + shift).as_real() - expected) - rounding * size;
    if (!std::isfinite(gap) || size > small || (size == 0 && std::isfinite(small))) return;
    tally.mark(i, gap <= 0 ? 0 : relative_to < 0 ? gap : gap / (relative_to + size));
  }
};

// Marks the elements where both are finite with the square of `a - b`, or of `b` if `a` is empty.
struct Squares {
  expr::View a, b;
  std::int64_t indices() const { return b.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    const double gap = (a.size > 0 ? expr::load(a, i).as_real() : 0) - expr::load(b, i).as_real();
    if (std::isfinite(gap)) tally.mark(i, gap * gap);
  }
};

// Marks every element with a hash, so that the exact sum of the tally tells contents apart.
struct Checksum {
  expr::View of;
  std::int64_t indices() const { return of.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    tally.mark(i, static_cast<double>(expr::mix(bits_of(of, i) ^ expr::mix(i)) >> 48));
  }
};

// Converts between floating types. An element that has the value already keeps its bits, as poison
// must.
struct Convert {
  expr::View to, from;
  double factor = 1;
  std::int64_t indices() const { return to.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally&) const {
    const double value = factor * expr::load(from, i).real;
    if (std::isnan(value) && std::isnan(expr::load(to, i).real)) return;
    if (expr::store_floating(to, i, value) != expr::Fault::none)
      expr::store_floating(to, i, value * HUGE_VAL);
  }
};

// Stores a piece of a file's array, which starts at its element `first`, by value and in C's order.
// Marks the elements of the piece that do not fit.
struct Import {
  expr::View to, piece;
  std::int64_t first = 0;
  const std::int64_t* fortran_shape = nullptr;
  int rank = 0;  // 0 if the array is in C's order already
  std::int64_t indices() const { return piece.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    std::int64_t rest = first + i;
    std::int64_t place = rank == 0 ? rest : 0;
    for (int k = 0; k < rank; ++k) {
      place = place * fortran_shape[k] + rest % fortran_shape[k];
      rest /= fortran_shape[k];
    }
    if (to.type == piece.type) {  // every bit is kept
      const int bytes = size_of(to.type);
      for (int k = 0; k < bytes; ++k) {
        expr::element<unsigned char>(to, place * bytes + k) =
            expr::element<unsigned char>(piece, i * bytes + k);
      }
    } else if (expr::store(to, place, expr::load(piece, i)) != expr::Fault::none) {
      tally.mark(i);
    }
  }
};

// Marks every element with its value.
struct Summarise {
  expr::View of;
  std::int64_t indices() const { return of.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    tally.mark(i, expr::load(of, i).as_real());
  }
};

// Marks every element of an integer type with the 16 bits from `shift` on of its 64-bit value.
struct SumBits {
  expr::View of;
  int shift = 0;
  std::int64_t indices() const { return of.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    const std::uint64_t bits = size_of(of.type) == 8 ? bits_of(of, i) : expr::load(of, i).whole;
    tally.mark(i, static_cast<double>(bits >> shift & 0xFFFF));
  }
};

// Marks the elements that are not zero, and at most `limit` in magnitude, with that magnitude.
struct FindSmall {
  expr::View of;
  double limit = 0;
  std::int64_t indices() const { return of.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally& tally) const {
    const double magnitude = std::fabs(expr::load(of, i).as_real());
    if (magnitude > 0 && magnitude <= limit) tally.mark(i, magnitude);
  }
};

// One step of a sorting network: orders each element with the one whose index differs by `mask`.
struct OrderPairs {
  expr::View of;
  std::int64_t mask = 0;
  std::int64_t indices() const { return of.size; }
  GPUEXP_HOST_DEVICE void operator()(std::int64_t i, Tally&) const {
    const std::int64_t j = i ^ mask;
    if (j <= i || j >= of.size || key(i) <= key(j)) return;
    const int bytes = size_of(of.type);
    auto* data = static_cast<unsigned char*>(of.data);
    for (int k = 0; k < bytes; ++k) {
      const unsigned char held = data[i * bytes + k];
      data[i * bytes + k] = data[j * bytes + k];
      data[j * bytes + k] = held;
    }
  }
  // Unsigned, in the order of the values, with every NaN last.
  GPUEXP_HOST_DEVICE std::uint64_t key(std::int64_t i) const {
    const std::uint64_t sign = 1ULL << 63;
    const std::uint64_t bits = bits_of(of, i) << (64 - 8 * size_of(of.type));
    if (!is_floating(of.type)) return is_unsigned(of.type) ? bits : bits ^ sign;
    if (std::isnan(expr::load(of, i).real)) return ~0ULL;
    return (bits & sign) != 0 ? ~bits : bits | sign;
  }
};

using Pass =
    std::variant<Copy, FillPattern, FindChanged, FindPattern, Fill, FindWrong, Summarise, FindSmall,
                 OrderPairs, Distance, Checksum, Convert, Import, SumBits, FillValue, CopyLines,
                 FlagChangedLines, Squares, Nudge, NoiseOfSmall, ErrorInNoise>;

// Runs a pass over host memory.
inline Tally run_on_host(const Pass& pass) {
  Tally tally;
  std::visit(
      [&](const auto& p) {
        for (std::int64_t i = 0; i < p.indices(); ++i) p(i, tally);
      },
      pass);
  return tally;
}

}  // namespace gpuexp::backend
