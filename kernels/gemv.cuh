// Three ways to store the weights of y = W x. A row's length must be a multiple of 128.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp8.h>

using bf16 = __nv_bfloat16;

// In each format, kGroup weights of a row share a scale. `number` gives one weight before its
// scale. The rest serves the tuned kernel: `dot` multiplies the kPerLoad weights of one 16-byte
// load by the elements of x that `prepare` has made ready.

struct Bf16 {
  using Stored = bf16;
  static constexpr int kGroup = 0, kPerLoad = 8;
  __device__ static float number(const Stored* w, size_t i) { return float(w[i]); }

  __device__ static float prepare(float x, int) { return x; }
  __device__ static float dot(const unsigned (&words)[4], const float* x, float) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 4; ++k) {  // a bfloat16 is the upper half of a float
      sum += __uint_as_float(words[k] << 16) * x[2 * k];
      sum += __uint_as_float(words[k] & 0xFFFF0000) * x[2 * k + 1];
    }
    return sum;
  }
};

struct Fp8 {
  using Stored = __nv_fp8_e4m3;
  static constexpr int kGroup = 128, kPerLoad = 16;
  static constexpr float kLargest = 448;
  __device__ static float number(const Stored* w, size_t i) { return float(w[i]); }
  __device__ static void store_pair(Stored* w, size_t i, float a, float b) {
    w[i] = Stored(a), w[i + 1] = Stored(b);
  }

  __device__ static float prepare(float x, int) { return x; }
  __device__ static float dot(const unsigned (&words)[4], const float* x, float) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      __nv_fp8x4_e4m3 packed;
      packed.__x = words[k];
      const float4 w = float4(packed);
      sum += w.x * x[4 * k], sum += w.y * x[4 * k + 1];
      sum += w.z * x[4 * k + 2], sum += w.w * x[4 * k + 3];
    }
    return sum;
  }
};

// A byte holds two weights, the first in its low half. Each is stored with 8 added.
struct Int4 {
  using Stored = unsigned char;
  static constexpr int kGroup = 128, kPerLoad = 32;
  static constexpr float kLargest = 7;
  __device__ static float number(const Stored* w, size_t i) {
    return (w[i / 2] >> i % 2 * 4 & 15) - 8;
  }
  __device__ static void store_pair(Stored* w, size_t i, float a, float b) {
    w[i / 2] = int(rintf(a) + 8) | int(rintf(b) + 8) << 4;
  }

  // Converting 59 million integers to float would take longer than loading them. But four bits that
  // are masked out of a word are a float already: a subnormal, 2^-149 times the weight and the
  // bits' place. So x takes the opposite factors, and a weight costs one AND and one FMA. That
  // rules out --use_fast_math, which flushes subnormals to zero.
  __device__ static float prepare(float x, int k) { return x * (0x1p100f / (1 << k % 4 * 4)); }
  __device__ static float dot(const unsigned (&words)[4], const float* x, float sum_of_x) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 32; ++k)
      sum += __uint_as_float(words[k / 8] >> k / 4 % 2 * 16 & 15 << k % 4 * 4) * x[k];
    return sum * 0x1p49f - 8 * sum_of_x;
  }
};

template <class Format>
__device__ float scale_at(const bf16* scales, size_t i) {
  if constexpr (Format::kGroup == 0) {
    return 1;
  } else {
    return float(scales[i / Format::kGroup]);
  }
}
