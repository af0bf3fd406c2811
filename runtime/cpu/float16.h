// The 16-bit functions that cuda_fp16.h and cuda_bf16.h give to device code alone. They are
// templates so that they need those headers only where a file uses them.
#pragma once

#include "atomics.h"
#include "floats.h"

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace gpuexp {
namespace cpu {

// `One` is a 16-bit type itself, and `Pair` a vector of two; other types have neither.
template <class T>
struct Float16 {};
template <>
struct Float16<__half> {
  using One = __half;
};
template <>
struct Float16<__nv_bfloat16> {
  using One = __nv_bfloat16;
};
template <>
struct Float16<__half2> {
  using Pair = __half2;
};
template <>
struct Float16<__nv_bfloat162> {
  using Pair = __nv_bfloat162;
};

template <class T>
using One = typename Float16<T>::One;
template <class T>
using Pair = typename Float16<T>::Pair;

}  // namespace cpu
}  // namespace gpuexp

#define GPUEXP_THROUGH_FLOAT(name, function)   \
  template <class T>                           \
  gpuexp::cpu::One<T> h##name(T a) {           \
    return T(function(static_cast<float>(a))); \
  }                                            \
  template <class T>                           \
  gpuexp::cpu::Pair<T> h2##name(T a) {         \
    return T(h##name(a.x), h##name(a.y));      \
  }
GPUEXP_THROUGH_FLOAT(sqrt, sqrtf)
GPUEXP_THROUGH_FLOAT(rsqrt, rsqrtf)
GPUEXP_THROUGH_FLOAT(rcp, __frcp_rn)
GPUEXP_THROUGH_FLOAT(exp, expf)
GPUEXP_THROUGH_FLOAT(exp2, exp2f)
GPUEXP_THROUGH_FLOAT(exp10, exp10f)
GPUEXP_THROUGH_FLOAT(log, logf)
GPUEXP_THROUGH_FLOAT(log2, log2f)
GPUEXP_THROUGH_FLOAT(log10, log10f)
GPUEXP_THROUGH_FLOAT(sin, sinf)
GPUEXP_THROUGH_FLOAT(cos, cosf)
GPUEXP_THROUGH_FLOAT(tanh, tanhf)
GPUEXP_THROUGH_FLOAT(ceil, ceilf)
GPUEXP_THROUGH_FLOAT(floor, floorf)
GPUEXP_THROUGH_FLOAT(rint, rintf)
GPUEXP_THROUGH_FLOAT(trunc, truncf)

#define GPUEXP_FUSED(suffix, lowest, highest)                                             \
  template <class T>                                                                      \
  gpuexp::cpu::One<T> __hfma##suffix(T a, gpuexp::cpu::One<T> b, gpuexp::cpu::One<T> c) { \
    const double exact = fma(double{float(a)}, float(b), float(c));                       \
    return T(exact < lowest ? lowest : exact > highest ? highest : exact);                \
  }                                                                                       \
  template <class T>                                                                      \
  gpuexp::cpu::Pair<T> __hfma2##suffix(T a, T b, T c) {                                   \
    return T(__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y));               \
  }
GPUEXP_FUSED(, -HUGE_VAL, HUGE_VAL)
GPUEXP_FUSED(_relu, 0.0, HUGE_VAL)
GPUEXP_FUSED(_sat, 0.0, 1.0)

#define GPUEXP_TO_INTEGER_AS(name, Integer, round)                       \
  template <class T>                                                     \
  Integer name(T a) {                                                    \
    return gpuexp::cpu::saturate<Integer>(round(static_cast<float>(a))); \
  }
#define GPUEXP_TO_INTEGER(name, Integer)          \
  GPUEXP_TO_INTEGER_AS(name##_rn, Integer, rintf) \
  GPUEXP_TO_INTEGER_AS(name##_ru, Integer, ceilf) \
  GPUEXP_TO_INTEGER_AS(name##_rd, Integer, floorf)
#define GPUEXP_TO_INTEGERS(type)                       \
  GPUEXP_TO_INTEGER(__##type##2short, short)           \
  GPUEXP_TO_INTEGER(__##type##2ushort, unsigned short) \
  GPUEXP_TO_INTEGER(__##type##2int, int)               \
  GPUEXP_TO_INTEGER(__##type##2uint, unsigned)         \
  GPUEXP_TO_INTEGER(__##type##2ll, long long)          \
  GPUEXP_TO_INTEGER(__##type##2ull, unsigned long long)
GPUEXP_TO_INTEGERS(half)
GPUEXP_TO_INTEGERS(bfloat16)

template <class T>
T atomicAdd(T* at, gpuexp::cpu::One<T> value) {
  return gpuexp::cpu::update<T>(at, __hadd(*at, value));
}
template <class T>
T atomicAdd(T* at, gpuexp::cpu::Pair<T> value) {
  return gpuexp::cpu::update<T>(at, __hadd2(*at, value));
}
