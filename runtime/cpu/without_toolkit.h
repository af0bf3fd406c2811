// The part of cuda_runtime.h that kernels, and the signatures of host functions, depend on.
#pragma once

#define __align__(bytes) __attribute__((aligned(bytes)))

#define GPUEXP_VECTORS(name, T)                                                 \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##1 make_##name##1(T x) { return {x}; }                            \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
GPUEXP_VECTORS(char, signed char)
GPUEXP_VECTORS(uchar, unsigned char)
GPUEXP_VECTORS(short, short)
GPUEXP_VECTORS(ushort, unsigned short)
GPUEXP_VECTORS(int, int)
GPUEXP_VECTORS(uint, unsigned)
GPUEXP_VECTORS(long, long)
GPUEXP_VECTORS(ulong, unsigned long)
GPUEXP_VECTORS(longlong, long long)
GPUEXP_VECTORS(ulonglong, unsigned long long)
GPUEXP_VECTORS(float, float)
GPUEXP_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned vx = 1, unsigned vy = 1, unsigned vz = 1) : x(vx), y(vy), z(vz) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
using cublasHandle_t = struct cublasContext*;
enum cudaError_t { cudaSuccess };
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
