// Stream compaction: copies the values above a threshold to the front of `out`, and counts them.
// nvcc -O3 compaction.cu -o compaction
#include <cooperative_groups.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <cub/device/device_select.cuh>

#include <algorithm>
#include <cstdio>
#include <vector>

namespace cg = cooperative_groups;

constexpr int N = 1 << 24;
constexpr int THREADS = 256;

struct Above {
  int threshold;
  __host__ __device__ bool operator()(int x) const { return x > threshold; }
};

__global__ void generate(int* values, int n, unsigned seed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned h = (i + seed) * 2654435761u;
  h = (h ^ (h >> 15)) * 2246822519u;
  if (i < n) values[i] = (h >> 8) % 100;
}

__global__ void compact_atomic(int* out, int* count, const int* in, int n, Above keep) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && keep(in[i])) out[atomicAdd(count, 1)] = in[i];
}

__global__ void compact_warp(int* out, int* count, const int* in, int n, Above keep) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || !keep(in[i])) return;
  auto g = cg::coalesced_threads();
  int base;
  if (g.thread_rank() == 0) base = atomicAdd(count, g.size());
  out[g.shfl(base, 0) + g.thread_rank()] = in[i];
}

__global__ void compact_block(int* out, int* count, const int* in, int n, Above keep) {
  __shared__ int kept, base;
  if (threadIdx.x == 0) kept = 0;
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int slot = (i < n && keep(in[i])) ? atomicAdd(&kept, 1) : -1;
  __syncthreads();
  if (threadIdx.x == 0) base = atomicAdd(count, kept);
  __syncthreads();
  if (slot >= 0) out[base + slot] = in[i];
}

// clears the counter itself, with a grid-wide barrier
__global__ void compact_grid(int* out, int* count, const int* in, int n, Above keep) {
  cg::grid_group grid = cg::this_grid();
  if (grid.thread_rank() == 0) *count = 0;
  grid.sync();
  for (int i = grid.thread_rank(); i < n; i += grid.size())
    if (keep(in[i])) out[atomicAdd(count, 1)] = in[i];
}

void compact_cub(int* out, int* count, const int* in, int n, Above keep, cudaStream_t stream) {
  void* scratch = nullptr;
  size_t bytes = 0;
  cub::DeviceSelect::If(scratch, bytes, in, out, count, n, keep, stream);
  cudaMallocAsync(&scratch, bytes, stream);
  cub::DeviceSelect::If(scratch, bytes, in, out, count, n, keep, stream);
  cudaFreeAsync(scratch, stream);
}

void compact_cpu(int* out, int* count, const int* in, int n, Above keep) {
  *count = std::copy_if(in, in + n, out, keep) - out;
}

int main() {
  thrust::device_vector<int> in(N), out(N), count(1, 0);
  generate<<<N / THREADS, THREADS>>>(in.data().get(), N, 1);
  compact_block<<<N / THREADS, THREADS>>>(out.data().get(), count.data().get(), in.data().get(), N,
                                          Above{49});
  std::vector<int> h_in(N), h_out(N);
  thrust::copy(in.begin(), in.end(), h_in.begin());
  int expected;
  compact_cpu(h_out.data(), &expected, h_in.data(), N, Above{49});
  printf("kept %d, expected %d\n", (int)count[0], expected);
  return count[0] != expected;
}
