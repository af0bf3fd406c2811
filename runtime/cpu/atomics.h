// Only one thread runs at a time, so an atomic is a plain update. Only CUDA's own overloads are
// here, because users write the missing ones, such as atomicMax for floats, themselves.
#pragma once

#include "threads.h"

namespace gpuexp {
namespace cpu {

// An atomic that changes nothing may be polling a lock or a flag, so it lets other threads run.
// Its store is hidden from races.h, so that no thread comes between the load and the store.
template <class T>
__attribute__((no_sanitize_thread)) T update(T* address, T value) {
  const T old = *address;
  *address = value;
  if (__builtin_memcmp(&old, &value, sizeof(T)) == 0) yield();
  return old;
}

}  // namespace cpu
}  // namespace gpuexp

#define GPUEXP_IN_EVERY_SCOPE(T, name, parameters, result)                        \
  inline T name parameters { return gpuexp::cpu::update<T>(at, result); }         \
  inline T name##_block parameters { return gpuexp::cpu::update<T>(at, result); } \
  inline T name##_system parameters { return gpuexp::cpu::update<T>(at, result); }
#define GPUEXP_ATOMIC(T, name, result) GPUEXP_IN_EVERY_SCOPE(T, name, (T * at, T value), result)
#define GPUEXP_ATOMIC_CAS(T) \
  GPUEXP_IN_EVERY_SCOPE(T, atomicCAS, (T * at, T expected, T value), *at == expected ? value : *at)
#define GPUEXP_ATOMIC_ADD_AND_EXCHANGE(T)  \
  GPUEXP_ATOMIC(T, atomicAdd, *at + value) \
  GPUEXP_ATOMIC(T, atomicExch, value)
#define GPUEXP_ATOMIC_ORDER_AND_BITS(T)                  \
  GPUEXP_ATOMIC(T, atomicMin, value < *at ? value : *at) \
  GPUEXP_ATOMIC(T, atomicMax, value > *at ? value : *at) \
  GPUEXP_ATOMIC(T, atomicAnd, (*at & value))             \
  GPUEXP_ATOMIC(T, atomicOr, *at | value)                \
  GPUEXP_ATOMIC(T, atomicXor, *at ^ value)

GPUEXP_ATOMIC_ADD_AND_EXCHANGE(int)
GPUEXP_ATOMIC_ADD_AND_EXCHANGE(unsigned)
GPUEXP_ATOMIC_ADD_AND_EXCHANGE(unsigned long long)
GPUEXP_ATOMIC_ADD_AND_EXCHANGE(float)
GPUEXP_ATOMIC_ORDER_AND_BITS(int)
GPUEXP_ATOMIC_ORDER_AND_BITS(unsigned)
GPUEXP_ATOMIC_ORDER_AND_BITS(long long)
GPUEXP_ATOMIC_ORDER_AND_BITS(unsigned long long)
GPUEXP_ATOMIC_CAS(int)
GPUEXP_ATOMIC_CAS(unsigned)
GPUEXP_ATOMIC_CAS(unsigned short)
GPUEXP_ATOMIC_CAS(unsigned long long)
GPUEXP_ATOMIC(double, atomicAdd, *at + value)
GPUEXP_ATOMIC(float2, atomicAdd, make_float2(at->x + value.x, at->y + value.y))
GPUEXP_ATOMIC(float4, atomicAdd,
              make_float4(at->x + value.x, at->y + value.y, at->z + value.z, at->w + value.w))
GPUEXP_ATOMIC(int, atomicSub, *at - value)
GPUEXP_ATOMIC(unsigned, atomicSub, *at - value)
GPUEXP_ATOMIC(unsigned, atomicInc, *at >= value ? 0 : *at + 1)
GPUEXP_ATOMIC(unsigned, atomicDec, *at == 0 || *at > value ? value : *at - 1)
