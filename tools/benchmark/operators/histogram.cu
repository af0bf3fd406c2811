// Counts of values in bins 1/8 wide around zero. The outermost bins take the tails.

#include "common.cuh"

constexpr int kBins = 32;

template <typename T>
__global__ void histogram(const T* x, int* counts, int n) {
  __shared__ int local[kBins];
  const int t = threadIdx.x;
  if (t < kBins) local[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * kBlock + t; i < n; i += gridDim.x * kBlock) {
    const float coordinates = floorf(float(x[i]) * 8) + kBins / 2;
    const int bin = min(max(int(coordinates), 0), kBins - 1);
    atomicAdd(&local[bin], 1);
  }
  __syncthreads();
  if (t < kBins) atomicAdd(&counts[t], local[t]);
}

template <typename T>
__global__ void reference(const T* x, int* counts, int n) {
  const int i = thread_index();
  if (i >= n) return;
  int bin = 0;
  while (bin + 1 < kBins && wide(x[i]) >= (bin + 1 - kBins / 2) / 8.0) ++bin;
  atomicAdd(&counts[bin], 1);
}
