// Two kernels, each with a question that people ask. `gpuexp run --what-if` answers both.
#include <cstdio>

// What does the atomic cost, when every thread has an element of its own?
__global__ void write_back(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&out[i], in[i]);
}

// Does it matter that all threads write the block's sum?
__global__ void block_sums(const float* in, float* sums, int n) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = i < n ? in[i] : 0;
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, sum);
  __syncthreads();
  sums[blockIdx.x] = total;
}

int main() {
  constexpr int n = 1 << 24;
  constexpr int block = 256;
  float* in = nullptr;
  float* out = nullptr;
  float* sums = nullptr;
  cudaMallocManaged(&in, n * sizeof(float));
  cudaMallocManaged(&out, n * sizeof(float));
  cudaMallocManaged(&sums, n / block * sizeof(float));
  for (int i = 0; i < n; ++i) {
    in[i] = static_cast<float>(i % 7);
    out[i] = 1;
  }
  write_back<<<n / block, block>>>(in, out, n);
  block_sums<<<n / block, block>>>(in, sums, n);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  std::printf("out[1] = %g, sums[0] = %g\n", out[1], sums[0]);
}
