// The kernels that gpuexp and its peers are measured on.

#include "../../kernels/staging.cu"

// Takes a known time, by the GPU's own clock.
__global__ void spin(unsigned long long ns) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}
