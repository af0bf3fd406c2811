// The library rival of block_sum.cu, in a file of its own because CUB is slow to compile.

#include <cub/device/device_reduce.cuh>

#include "scratch.cuh"

void sum_by_cub(const float* in, float* total, int n, cudaStream_t stream) {
  std::size_t bytes = 0;
  cub::DeviceReduce::Sum(nullptr, bytes, in, total, n, stream);  // only asks for the size
  cub::DeviceReduce::Sum(scratch(bytes), bytes, in, total, n, stream);
}
