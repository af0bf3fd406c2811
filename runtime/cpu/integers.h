// CUDA's integer functions and bit intrinsics.
#pragma once

#define GPUEXP_MIN_MAX(min, max, Result, A, B)                          \
  inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
  inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define GPUEXP_MIN_MAX_OF(T)                                   \
  GPUEXP_MIN_MAX(min, max, T, T, T)                            \
  GPUEXP_MIN_MAX(min, max, unsigned T, unsigned T, unsigned T) \
  GPUEXP_MIN_MAX(min, max, unsigned T, T, unsigned T)          \
  GPUEXP_MIN_MAX(min, max, unsigned T, unsigned T, T)
GPUEXP_MIN_MAX_OF(int)
GPUEXP_MIN_MAX_OF(long)
GPUEXP_MIN_MAX_OF(long long)
GPUEXP_MIN_MAX(umin, umax, unsigned, unsigned, unsigned)
GPUEXP_MIN_MAX(llmin, llmax, long long, long long, long long)
GPUEXP_MIN_MAX(ullmin, ullmax, unsigned long long, unsigned long long, unsigned long long)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return 1LL * a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ULL * a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
inline int __hadd(int a, int b) { return (0LL + a + b) >> 1; }
inline int __rhadd(int a, int b) { return (1LL + a + b) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (0ULL + a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (1ULL + a + b) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }

inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (1ULL * high << 32 | low) >> min(shift, 32U);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, 32 - min(shift, 32U));
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = 1ULL * high << 32 | low;
  unsigned result = 0;
  for (int k = 0; k < 4; ++k) result |= (bytes >> (selector >> 4 * k & 7) * 8 & 0xff) << 8 * k;
  return result;
}

#define GPUEXP_DOT_OF_BYTES(T, Byte, Bytes)                             \
  inline T __dp4a(T a, T b, T sum) {                                    \
    for (int k = 0; k < 32; k += 8) sum += Byte(a >> k) * Byte(b >> k); \
    return sum;                                                         \
  }                                                                     \
  inline T __dp4a(Bytes a, Bytes b, T sum) {                            \
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;         \
  }
GPUEXP_DOT_OF_BYTES(int, static_cast<signed char>, char4)
GPUEXP_DOT_OF_BYTES(unsigned, static_cast<unsigned char>, uchar4)
