// Transposing a matrix of rows x cols floats, stored by rows, with fewer than 2^31 elements.
// Run by configs/staging.yaml.

#include "copy.cuh"

// A warp reads 32 neighbours, then writes to 32 different rows.
__global__ void transpose_naive(const float* in, float* out, int rows, int cols) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
}

// Moves the Side x Side tile whose corner is (top, left), with a block of 32 x Warps threads.
// Turning it in shared memory lets a warp both read and write neighbours. Without padding, a column
// of the tile lies in one bank, and reading it takes 32 turns.
template <int Side, int Warps, int Padding>
__device__ void transpose_tile(const float* __restrict__ in, float* __restrict__ out, int rows,
                               int cols, int top, int left) {
  __shared__ float tile[Side][Side + Padding];
  constexpr int kAcross = Side / 32;
  constexpr int kPerThread = kAcross * Side / Warps;
  const auto x_of = [](int k) -> int { return k % kAcross * 32 + threadIdx.x; };
  const auto y_of = [](int k) -> int { return k / kAcross * Warps + threadIdx.y; };

#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const int row = top + y_of(k);
    const int col = left + x_of(k);
    tile[y_of(k)][x_of(k)] = row < rows && col < cols ? in[row * cols + col] : 0;
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const int row = top + x_of(k);
    const int col = left + y_of(k);
    if (row < rows && col < cols) out[col * rows + row] = tile[x_of(k)][y_of(k)];
  }
}

// The textbook kernel: blocks of 32 x 8 threads, on a grid of cols / 32 x rows / 32.
template <int Padding>
__global__ void transpose_tiled(const float* in, float* out, int rows, int cols) {
  transpose_tile<32, 8, Padding>(in, out, rows, cols, blockIdx.y * 32, blockIdx.x * 32);
}

// Two changes, both for DRAM's sake. A tile of 64 doubles the length of each run of addresses. And
// blockIdx.x goes down the input, so blocks that run together write along the same output rows:
// scattered writes cost more than scattered reads.
// Blocks of 32 x 16 threads, on a grid of rows / 64 x cols / 64.
__global__ void __launch_bounds__(32 * 16)
    transpose_tuned(const float* in, float* out, int rows, int cols) {
  transpose_tile<64, 16, 1>(in, out, rows, cols, blockIdx.x * 64, blockIdx.y * 64);
}
