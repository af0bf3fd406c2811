// A matrix-vector product with weights in bfloat16, fp8 or int4, for configs/gemv.yaml. It reads
// each weight once, so its time should be that of loading them.
#include "gemv.cuh"

// A thread takes a group of weights, and scales the largest to the format's largest number.
template <class Format>
__global__ void quantise(const bf16* w, typename Format::Stored* stored, bf16* scales, int groups) {
  const int group = blockIdx.x * blockDim.x + threadIdx.x;
  if (group >= groups) return;
  const size_t first = size_t(group) * Format::kGroup, end = first + Format::kGroup;
  float largest = 1e-30f;
  for (size_t i = first; i < end; ++i) largest = fmaxf(largest, fabsf(float(w[i])));
  const float scale = float(scales[group] = bf16(largest / Format::kLargest));
  for (size_t i = first; i < end; i += 2)
    Format::store_pair(stored, i, float(w[i]) / scale, float(w[i + 1]) / scale);
}

// A thread takes a row. That is slow, but in double it serves as the reference.
template <class Format>
__global__ void gemv_exact(const typename Format::Stored* w, const bf16* scales, const bf16* x,
                           bf16* y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (size_t k = 0, i = row * cols; k < cols; ++k, ++i)
    sum += double(Format::number(w, i)) * scale_at<Format>(scales, i) * float(x[k]);
  y[row] = bf16(float(sum));
}

__device__ float sum_over_warp(float value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0u, value, distance);
  return value;
}

// A warp takes a row, and each lane one weight at a time.
template <class Format>
__global__ void gemv_plain(const typename Format::Stored* w, const bf16* scales, const bf16* x,
                           bf16* y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float sum = 0;
  for (size_t k = threadIdx.x, i = row * cols + k; k < cols; k += 32, i += 32)
    sum += Format::number(w, i) * scale_at<Format>(scales, i) * float(x[k]);
  sum = sum_over_warp(sum);
  if (threadIdx.x == 0) y[row] = bf16(sum);
}

// A block takes Rows rows, and a thread 32 of their columns, whose part of x it keeps in registers.
// All loads have 16 bytes, and are issued before the first is used, to keep DRAM busy.
template <class Format, int Rows>
__global__ void gemv_tuned(const typename Format::Stored* __restrict__ w,
                           const bf16* __restrict__ scales, const bf16* __restrict__ x, bf16* y,
                           int rows, int cols) {
  constexpr int kPerLoad = Format::kPerLoad, kLoads = 32 / kPerLoad;
  const auto column_of = [](int load) { return int(load * blockDim.x + threadIdx.x) * kPerLoad; };
  uint4 loaded[kLoads][Rows];
  float scale[kLoads][Rows];
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
#pragma unroll
    for (int r = 0; r < Rows; ++r) {  // what lies outside is loaded from inside, and not used
      const size_t i = size_t(min(int(blockIdx.x * Rows + r), rows - 1)) * cols +
                       min(column_of(load), cols - kPerLoad);
      loaded[load][r] = __ldcs(reinterpret_cast<const uint4*>(w) + i / kPerLoad);
      scale[load][r] = scale_at<Format>(scales, i);
    }
  }

  float sums[Rows] = {};
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    float own_x[kPerLoad], sum_of_x = 0;
#pragma unroll
    for (int k = 0; k < kPerLoad; k += 8) {
      const uint4 eight = column_of(load) < cols
                              ? *reinterpret_cast<const uint4*>(x + column_of(load) + k)
                              : uint4{};
      const unsigned words[4] = {eight.x, eight.y, eight.z, eight.w};
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        const float value = __uint_as_float(words[j / 2] >> j % 2 * 16 << 16);
        sum_of_x += value;
        own_x[k + j] = Format::prepare(value, k + j);
      }
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const uint4 v = loaded[load][r];
      sums[r] += scale[load][r] * Format::dot({v.x, v.y, v.z, v.w}, own_x, sum_of_x);
    }
  }

  __shared__ float of_warps[32][Rows];
#pragma unroll
  for (int r = 0; r < Rows; ++r) {
    const float sum = sum_over_warp(sums[r]);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32][r] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= Rows || blockIdx.x * Rows + threadIdx.x >= rows) return;
  float total = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += of_warps[warp][threadIdx.x];
  y[blockIdx.x * Rows + threadIdx.x] = bf16(total);
}
