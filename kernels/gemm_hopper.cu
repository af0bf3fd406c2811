// The product of gemm.cu with Hopper's copy engine and warpgroups. A block takes a tile of C at a
// time, and 64 terms of the sum in a step, so a row of a box has 128 bytes. The tensor maps clip
// what lies outside, so n need only be a multiple of 8.
#include "hopper.cuh"

constexpr int kRowBytes = 64 * 2;

extern __shared__ __align__(1024) char memory[];

// For a tile of 128 x 256, two warpgroups wait for a step's boxes, multiply them, and only then ask
// for the next. A box has 128 rows.
__global__ void __launch_bounds__(256)
    gemm_wgmma(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
               __nv_bfloat162* c, int n) {
  constexpr int kBoxBytes = 128 * kRowBytes, kStageBytes = 3 * kBoxBytes;
  const unsigned stage = shared_address(memory), full = stage + kStageBytes;
  const int top = blockIdx.y * 128, left = blockIdx.x * 256;
  if (threadIdx.x == 0) init_barrier(full, 1);
  Sums<256> sums;
  for (int step = 0; 64 * step < n; ++step) {
    __syncthreads();
    if (threadIdx.x == 0) {
      arrive_and_expect(full, kStageBytes);
      load_box(stage, a, top, 64 * step, full);
      load_box(stage + kBoxBytes, b, left, 64 * step, full);
      load_box(stage + 2 * kBoxBytes, b, left + 128, 64 * step, full);
    }
    wait_for(full, step % 2);
    start_product(sums, stage + threadIdx.x / 128 * kBoxBytes / 2, stage + kBoxBytes, step > 0);
    wait_for_sums(sums);
  }
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    const size_t row = top + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + i % 2 * 8;
    const size_t column = left + i / 2 * 8 + threadIdx.x % 4 * 2;
    if (row < n && column < n)
      c[(row * n + column) / 2] = __floats2bfloat162_rn(sums[2 * i], sums[2 * i + 1]);
  }
}

// A place in a ring of stages. Each stage has a barrier that says it is full, and one that it is
// free again.
template <int Stages, int StageBytes>
struct Ring {
  unsigned base, barriers;
  unsigned at = 0, lap = 0;

  __device__ unsigned stage() const { return base + at * StageBytes; }
  __device__ unsigned full() const { return barriers + 16 * at; }
  __device__ unsigned free() const { return full() + 8; }
  __device__ void advance() {
    if (++at == Stages) at = 0, lap ^= 1;
  }
};

// Calls `visit` with the corner of each of this block's tiles. A cluster's blocks take tiles one
// under another. Clusters go down a band of rows before they move on, so that those which run at
// the same time read a nearly square part of C's inputs, and mostly find it in L2.
template <int Rows, int Columns, int Cluster, class Visit>
__device__ void for_own_tiles(int n, int band_rows, Visit visit) {
  const int rows = (n - 1) / (Rows * Cluster) + 1, columns = (n - 1) / Columns + 1;
  const int band = band_rows / (Rows * Cluster);
  for (int tile = blockIdx.x / Cluster; tile < rows * columns; tile += gridDim.x / Cluster) {
    const int first = tile / (band * columns) * band, inside = tile - first * columns;
    const int height = min(band, rows - first), column = inside / height;
    visit(((first + inside % height) * Cluster + blockIdx.x % Cluster) * Rows,
          (first / band % 2 == 0 ? column : columns - 1 - column) * Columns);
  }
}

// A warp's 16 rows of sums leave in boxes of 16 x 64, through two slots of 2 KiB.
template <int Columns>
__device__ void store_sums(const Sums<Columns>& sums, unsigned slots, const CUtensorMap& c, int top,
                           int left) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int box = 0; box < Columns / 64; ++box) {
    const unsigned slot = slots + box % 2 * 2048;
    if (lane == 0) wait_for_stores<1>();
    __syncwarp();
#pragma unroll
    for (int k = 0; k < 4; ++k)
      write_sums(slot + lane % 16 * 128 + ((2 * k + lane / 16) ^ lane % 8) * 16,
                 sums + 32 * box + 8 * k);
    show_writes_to_copy_engine();
    __syncwarp();
    if (lane == 0) store_box(c, top, left + 64 * box, slot);
  }
}

// One thread keeps a ring of stages full, while a warpgroup for every 64 rows of the tile empties
// it. With fewer blocks than tiles, it runs on into the next tile while they store the last. The
// blocks of a cluster need the same rows of B, so each loads its share for all: A's box has Rows
// rows, and B's Columns / Cluster. A small product needs small tiles, to give every SM one.
template <int Rows, int Columns, int Stages, int Cluster>
__global__ void __launch_bounds__(2 * Rows + 32, 1)
    gemm_pipelined(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                   const __grid_constant__ CUtensorMap c, int n, int band_rows) {
  constexpr int kWarps = Rows / 16, kStageBytes = (Rows + Columns) * kRowBytes;
  const unsigned slots = shared_address(memory) + Stages * kStageBytes;
  Ring<Stages, kStageBytes> ring{shared_address(memory), slots + kWarps * 4096};
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  if (warp == kWarps && lane == 0) prefetch(a), prefetch(b), prefetch(c);
  if (threadIdx.x < Stages) {
    init_barrier(ring.full() + 16 * threadIdx.x, 1);
    init_barrier(ring.free() + 16 * threadIdx.x, kWarps * Cluster);
  }
  __syncthreads();
  if (Cluster > 1) sync_cluster();

  if (warp < kWarps) {
    Sums<Columns> sums;
    for_own_tiles<Rows, Columns, Cluster>(n, band_rows, [&](int top, int left) {
      unsigned last_free = 0;
      for (int k = 0; k < n; k += 64, ring.advance()) {
        wait_for(ring.full(), ring.lap);
        start_product(sums, ring.stage() + warp / 4 * 64 * kRowBytes,
                      ring.stage() + Rows * kRowBytes, k > 0);
        wait_for_products<1>();  // so the tensor cores always have the next step
        if (k > 0 && lane < Cluster) arrive_in(lane, last_free);
        last_free = ring.free();
      }
      wait_for_sums(sums);
      if (lane < Cluster) arrive_in(lane, last_free);
      store_sums<Columns>(sums, slots + warp * 4096, c, top + 16 * warp, left);
    });
    wait_for_stores<0>();
  } else if (lane == 0) {
    const int share = blockIdx.x % Cluster * (Columns / Cluster);
    for_own_tiles<Rows, Columns, Cluster>(n, band_rows, [&](int top, int left) {
      for (int k = 0; k < n; k += 64, ring.advance()) {
        wait_for(ring.free(), ring.lap ^ 1);
        arrive_and_expect(ring.full(), kStageBytes);
        load_box(ring.stage(), a, top, k, ring.full());
        load_box_for_all<Cluster>(ring.stage() + (Rows + share) * kRowBytes, b, left + share, k,
                                  ring.full());
      }
    });
    // A block must stay while another can still arrive at its barriers.
    for (int stage = 0; stage < Stages && Cluster > 1; ++stage, ring.advance())
      wait_for(ring.free(), ring.lap ^ 1);
  }
}
