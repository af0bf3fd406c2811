// The kernels that gpuexp and its peers are measured on.

#include "../../../kernels/staging.cu"

// Takes a known time, by the GPU's own clock.
__global__ void spin(unsigned long long ns) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}

template <int Block, int PerThread>
__global__ void __launch_bounds__(Block) double_each(const float* in, float* out, int n) {
  for (int k = 0; k < PerThread; ++k) {
    const int i = (blockIdx.x * PerThread + k) * Block + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];
  }
}
