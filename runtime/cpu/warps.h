// Shuffles, votes, matches and reductions: each is a meeting of lanes, and a look at their values.
#pragma once

#include "threads.h"

namespace gpuexp {
namespace cpu {

template <class T>
Meeting meet(unsigned mask, const T& value) {
  static_assert(sizeof(T) <= 8, "a warp exchanges values of at most 8 bytes");
  return scheduler().meet_lanes(mask, bits_as<unsigned long long>(value));
}

// The lanes that brought `value`.
inline unsigned lanes_with(const Meeting& meeting, unsigned long long value) {
  unsigned lanes = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    lanes |= unsigned{meeting.values[lane] == value} << lane;
  }
  return lanes & meeting.lanes;
}

// `source` counts from the start of the caller's group of `width` lanes. Past `first` or the end of
// the group, the caller keeps its own value. CUDA leaves an absent lane's undefined; here it is 0.
template <class T>
T shuffle(unsigned mask, T value, int source, int width, int first = 0) {
  const Meeting meeting = meet(mask, value);
  if (source < first || source >= width) return value;
  const unsigned lane = (gpuexp_cpu_link.lane & -width) + source;
  return bits_as<T>((meeting.lanes >> lane & 1) != 0 ? meeting.values[lane] : 0);
}

inline int place_in_group(int width) { return gpuexp_cpu_link.lane & (width - 1); }

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const Meeting meeting = meet(mask, value);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    if (lane == gpuexp_cpu_link.lane || (meeting.lanes >> lane & 1) == 0) continue;
    value = combine(value, bits_as<T>(meeting.values[lane]));
  }
  return value;
}

}  // namespace cpu
}  // namespace gpuexp

inline void __syncwarp(unsigned mask = ~0U) { gpuexp::cpu::meet(mask, 0); }
inline unsigned __activemask(int line = __builtin_LINE()) {
  return gpuexp::cpu::scheduler().converge(line);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize) {
  return gpuexp::cpu::shuffle(mask, value, lane & (width - 1), width);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return gpuexp::cpu::shuffle(mask, value, gpuexp::cpu::place_in_group(width) - delta % 32, width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return gpuexp::cpu::shuffle(mask, value, gpuexp::cpu::place_in_group(width) + delta % 32, width);
}
// This one may read from earlier groups, though not from later ones.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  const int lane = gpuexp_cpu_link.lane;
  const int start = lane & -width;
  return gpuexp::cpu::shuffle(mask, value, (lane ^ (bits & 31)) - start, width, -start);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return gpuexp::cpu::lanes_with(gpuexp::cpu::meet(mask, vote != 0), 1);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const gpuexp::cpu::Meeting meeting = gpuexp::cpu::meet(mask, value);
  return gpuexp::cpu::lanes_with(meeting, meeting.values[gpuexp_cpu_link.lane]);
}
template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all) {
  const gpuexp::cpu::Meeting meeting = gpuexp::cpu::meet(mask, value);
  *all = gpuexp::cpu::lanes_with(meeting, meeting.values[gpuexp_cpu_link.lane]) == meeting.lanes;
  return *all ? mask : 0;
}
inline int __uni_sync(unsigned mask, int vote) {
  int all = 0;
  __match_all_sync(mask, vote != 0, &all);
  return all;
}

#define GPUEXP_REDUCE(name, T, result)                                         \
  inline T __reduce_##name##_sync(unsigned mask, T value) {                    \
    return gpuexp::cpu::reduce(mask, value, +[](T a, T b) { return result; }); \
  }
GPUEXP_REDUCE(add, int, a + b)
GPUEXP_REDUCE(add, unsigned, a + b)
GPUEXP_REDUCE(min, int, a < b ? a : b)
GPUEXP_REDUCE(min, unsigned, a < b ? a : b)
GPUEXP_REDUCE(max, int, a > b ? a : b)
GPUEXP_REDUCE(max, unsigned, a > b ? a : b)
GPUEXP_REDUCE(and, unsigned, (a & b))
GPUEXP_REDUCE(or, unsigned, a | b)
GPUEXP_REDUCE(xor, unsigned, a ^ b)
