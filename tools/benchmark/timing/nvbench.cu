// The same kernels under NVBench, at its quickest: no checks, and no batch measurement.

#include <nvbench/nvbench.cuh>

#include "kernels.cu"

void spins(nvbench::state& state) {
  const auto ns = state.get_int64("ns");
  state.exec(nvbench::exec_tag::no_batch,
             [&](nvbench::launch& launch) { spin<<<1, 1, 0, launch.get_stream()>>>(ns); });
}
NVBENCH_BENCH(spins).add_int64_axis("ns", {0, 2'000, 10'000, 100'000});

__global__ void fill(float* data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = 1 + (i * 2654435761U >> 8) * 0x1p-24F;
}

void one_pass(nvbench::state& state) {
  const int n = state.get_int64("n");
  const auto kernel = std::array{multiply_direct, multiply_staged<false>,
                                 multiply_staged<true>}[state.get_int64("variant")];
  float* lhs = nullptr;
  cudaMalloc(&lhs, 2 * sizeof(float) * n);
  fill<<<2 * n / kBlock, kBlock>>>(lhs, 2 * n);
  cudaDeviceSynchronize();
  state.exec(nvbench::exec_tag::no_batch, [&](nvbench::launch& launch) {
    kernel<<<n / kBlock, kBlock, 0, launch.get_stream()>>>(lhs, lhs + n, 1.5F, n);
  });
  cudaFree(lhs);
}
NVBENCH_BENCH(one_pass)
    .add_int64_power_of_two_axis("n", {16, 20, 24, 26})
    .add_int64_axis("variant", {0, 1, 2});
