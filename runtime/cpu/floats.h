// CUDA's floating-point functions beyond <math.h>. The fast approximate ones are accurate here.
#pragma once

#include <fenv.h>

#include "threads.h"

inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
#define GPUEXP_MIN_MAX_AS_DOUBLE(A, B)               \
  inline double min(A a, B b) { return fmin(a, b); } \
  inline double max(A a, B b) { return fmax(a, b); }
GPUEXP_MIN_MAX_AS_DOUBLE(double, double)
GPUEXP_MIN_MAX_AS_DOUBLE(float, double)
GPUEXP_MIN_MAX_AS_DOUBLE(double, float)

// With C linkage and noexcept, these define the names that the C library only declares.
#define GPUEXP_AS_IN_C(T, name, parameters, result) \
  extern "C" inline T name parameters noexcept { return result; }
GPUEXP_AS_IN_C(float, __expf, (float x), expf(x))
GPUEXP_AS_IN_C(float, __exp10f, (float x), exp10f(x))
GPUEXP_AS_IN_C(float, __logf, (float x), logf(x))
GPUEXP_AS_IN_C(float, __log2f, (float x), log2f(x))
GPUEXP_AS_IN_C(float, __log10f, (float x), log10f(x))
GPUEXP_AS_IN_C(float, __sinf, (float x), sinf(x))
GPUEXP_AS_IN_C(float, __cosf, (float x), cosf(x))
GPUEXP_AS_IN_C(float, __tanf, (float x), tanf(x))
GPUEXP_AS_IN_C(float, __tanhf, (float x), tanhf(x))
GPUEXP_AS_IN_C(float, __powf, (float x, float y), powf(x, y))
GPUEXP_AS_IN_C(void, __sincosf, (float x, float* s, float* c), sincosf(x, s, c))

#define GPUEXP_IN_BOTH_PRECISIONS(name, parameters, result) \
  namespace gpuexp_double {                                 \
  using Real = double;                                      \
  GPUEXP_AS_IN_C(Real, name, parameters, result)            \
  }                                                         \
  namespace gpuexp_float {                                  \
  using Real = float;                                       \
  GPUEXP_AS_IN_C(Real, name##f, parameters, result)         \
  }                                                         \
  using gpuexp_double::name;                                \
  using gpuexp_float::name##f;
GPUEXP_IN_BOTH_PRECISIONS(rsqrt, (Real x), 1 / sqrt(double{x}))
GPUEXP_IN_BOTH_PRECISIONS(rcbrt, (Real x), 1 / cbrt(double{x}))
GPUEXP_IN_BOTH_PRECISIONS(sinpi, (Real x), sinl(M_PIl* x))
GPUEXP_IN_BOTH_PRECISIONS(cospi, (Real x), cosl(M_PIl* x))
GPUEXP_IN_BOTH_PRECISIONS(normcdf, (Real x), erfc(-x* M_SQRT1_2) / 2)
GPUEXP_IN_BOTH_PRECISIONS(rhypot, (Real x, Real y), 1 / hypot(x, y))
GPUEXP_IN_BOTH_PRECISIONS(norm3d, (Real x, Real y, Real z), hypot(hypot(x, y), z))
GPUEXP_IN_BOTH_PRECISIONS(rnorm3d, (Real x, Real y, Real z), 1 / hypot(hypot(x, y), z))

inline float rsqrt(float x) { return rsqrtf(x); }
inline void sincos(float x, float* s, float* c) { sincosf(x, s, c); }
inline void sincospi(double x, double* s, double* c) { *s = sinpi(x), *c = cospi(x); }
inline void sincospif(float x, float* s, float* c) { *s = sinpif(x), *c = cospif(x); }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

#define GPUEXP_SAME_BITS(name, From, To) \
  inline To name(From x) { return gpuexp::cpu::bits_as<To>(x); }
GPUEXP_SAME_BITS(__float_as_int, float, int)
GPUEXP_SAME_BITS(__float_as_uint, float, unsigned)
GPUEXP_SAME_BITS(__int_as_float, int, float)
GPUEXP_SAME_BITS(__uint_as_float, unsigned, float)
GPUEXP_SAME_BITS(__double_as_longlong, double, long long)
GPUEXP_SAME_BITS(__longlong_as_double, long long, double)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(1ULL * high << 32 | static_cast<unsigned>(low));
}

namespace gpuexp {
namespace cpu {

// Sets the rounding mode for the lifetime of the object.
struct Rounding {
  explicit Rounding(int mode) { fesetround(mode); }
  ~Rounding() { fesetround(FE_TONEAREST); }
};

// A GPU's conversions saturate at the ends of the integer's range.
template <class Integer>
Integer saturate(long double whole) {
  const Integer lowest = Integer(-1) < 0 ? Integer(1ULL << (8 * sizeof(Integer) - 1)) : 0;
  const Integer highest = ~lowest;
  if (whole != whole) return 0;
  return whole <= lowest ? lowest : whole >= highest ? highest : Integer(whole);
}

}  // namespace cpu
}  // namespace gpuexp

// noipa and the volatiles keep the arithmetic between the two changes of mode.
#define GPUEXP_ROUNDED_AS(name, mode, T, parameters, result) \
  __attribute__((noipa)) inline T name parameters {          \
    const gpuexp::cpu::Rounding rounding(mode);              \
    const volatile T rounded = result;                       \
    return rounded;                                          \
  }
#define GPUEXP_ROUNDED(name, T, parameters, result)                  \
  inline T name##_rn parameters { return result; }                   \
  GPUEXP_ROUNDED_AS(name##_rz, FE_TOWARDZERO, T, parameters, result) \
  GPUEXP_ROUNDED_AS(name##_ru, FE_UPWARD, T, parameters, result)     \
  GPUEXP_ROUNDED_AS(name##_rd, FE_DOWNWARD, T, parameters, result)
#define GPUEXP_ARITHMETIC(prefix, fused, T)                    \
  GPUEXP_ROUNDED(prefix##add, T, (volatile T a, T b), a + b)   \
  GPUEXP_ROUNDED(prefix##sub, T, (volatile T a, T b), a - b)   \
  GPUEXP_ROUNDED(prefix##mul, T, (volatile T a, T b), (a * b)) \
  GPUEXP_ROUNDED(prefix##div, T, (volatile T a, T b), a / b)   \
  GPUEXP_ROUNDED(prefix##rcp, T, (volatile T a), 1 / a)        \
  GPUEXP_ROUNDED(prefix##sqrt, T, (volatile T a), sqrt(a))     \
  GPUEXP_ROUNDED(fused, T, (volatile T a, T b, T c), fma(a, b, c))
GPUEXP_ARITHMETIC(__f, __fmaf, float)
GPUEXP_ARITHMETIC(__d, __fma, double)
GPUEXP_ROUNDED(__double2float, float, (volatile double x), x)

#define GPUEXP_CONVERSIONS(Real, name, Integer)                    \
  GPUEXP_ROUNDED(__##name##2##Real, Real, (volatile Integer x), x) \
  inline Integer __##Real##2##name##_rn(Real x) {                  \
    return gpuexp::cpu::saturate<Integer>(rintl(x));               \
  }                                                                \
  inline Integer __##Real##2##name##_rz(Real x) {                  \
    return gpuexp::cpu::saturate<Integer>(truncl(x));              \
  }                                                                \
  inline Integer __##Real##2##name##_ru(Real x) {                  \
    return gpuexp::cpu::saturate<Integer>(ceill(x));               \
  }                                                                \
  inline Integer __##Real##2##name##_rd(Real x) {                  \
    return gpuexp::cpu::saturate<Integer>(floorl(x));              \
  }
#define GPUEXP_CONVERSIONS_OF(Real)        \
  GPUEXP_CONVERSIONS(Real, int, int)       \
  GPUEXP_CONVERSIONS(Real, uint, unsigned) \
  GPUEXP_CONVERSIONS(Real, ll, long long)  \
  GPUEXP_CONVERSIONS(Real, ull, unsigned long long)
GPUEXP_CONVERSIONS_OF(float)
GPUEXP_CONVERSIONS_OF(double)
