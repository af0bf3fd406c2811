// In a shuffle, vote, match or reduction, the lanes synchronise and then read each other's values.
#pragma once

#include "threads.h"

namespace gpuexp {
namespace cpu {

template <class T>
LaneValues exchange(unsigned mask, const T& value) {
  static_assert(sizeof(T) <= 8, "a warp exchanges values of at most 8 bytes");
  return scheduler().sync_lanes(mask, bits_as<unsigned long long>(value));
}

// Returns the lanes that passed `value`.
inline unsigned lanes_with(const LaneValues& exchanged, unsigned long long value) {
  unsigned lanes = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    lanes |= unsigned{exchanged.values[lane] == value} << lane;
  }
  return lanes & exchanged.lanes;
}

// `source` counts from the start of the caller's group of `width` lanes. If it is outside [first,
// width), the caller keeps its own value. An absent lane's value is undefined in CUDA, and 0 here.
template <class T>
T shuffle(unsigned mask, T value, int source, int width, int first = 0) {
  const LaneValues exchanged = exchange(mask, value);
  if (source < first || source >= width) return value;
  const unsigned lane = (gpuexp_cpu_link.lane & -width) + source;
  return bits_as<T>((exchanged.lanes >> lane & 1) != 0 ? exchanged.values[lane] : 0);
}

inline int lane_in_group(int width) { return gpuexp_cpu_link.lane & (width - 1); }

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const LaneValues exchanged = exchange(mask, value);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    if (lane == gpuexp_cpu_link.lane || (exchanged.lanes >> lane & 1) == 0) continue;
    value = combine(value, bits_as<T>(exchanged.values[lane]));
  }
  return value;
}

}  // namespace cpu
}  // namespace gpuexp

inline void __syncwarp(unsigned mask = ~0U) { gpuexp::cpu::exchange(mask, 0); }
inline unsigned __activemask(int line = __builtin_LINE()) {
  return gpuexp::cpu::scheduler().converge(line);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize) {
  return gpuexp::cpu::shuffle(mask, value, lane & (width - 1), width);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return gpuexp::cpu::shuffle(mask, value, gpuexp::cpu::lane_in_group(width) - delta % 32, width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return gpuexp::cpu::shuffle(mask, value, gpuexp::cpu::lane_in_group(width) + delta % 32, width);
}
// An XOR shuffle may read from earlier groups, though not from later groups.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  const int lane = gpuexp_cpu_link.lane;
  const int start = lane & -width;
  return gpuexp::cpu::shuffle(mask, value, (lane ^ (bits & 31)) - start, width, -start);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return gpuexp::cpu::lanes_with(gpuexp::cpu::exchange(mask, vote != 0), 1);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const gpuexp::cpu::LaneValues exchanged = gpuexp::cpu::exchange(mask, value);
  return gpuexp::cpu::lanes_with(exchanged, exchanged.values[gpuexp_cpu_link.lane]);
}
template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all) {
  const gpuexp::cpu::LaneValues exchanged = gpuexp::cpu::exchange(mask, value);
  *all =
      gpuexp::cpu::lanes_with(exchanged, exchanged.values[gpuexp_cpu_link.lane]) == exchanged.lanes;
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
