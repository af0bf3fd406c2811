// Hopper's asynchronous instructions, as functions. Addresses in shared memory are 32-bit numbers.
#pragma once

#include <cuda.h>
#include <cuda_bf16.h>

__device__ inline unsigned shared_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Waits for all threads of the cluster. It spares the fence that would order writes to memory.
__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// ---- Barriers in shared memory. A phase ends once its arrivals and its bytes have all come. ----

__device__ inline void init_barrier(unsigned barrier, int arrivals) {
  asm volatile(
      "mbarrier.init.shared.b64 [%0], %1; fence.mbarrier_init.release.cluster;" ::"r"(barrier),
      "r"(arrivals)
      : "memory");
}

__device__ inline void arrive_and_expect(unsigned barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// At that barrier of any block of the cluster.
__device__ inline void arrive_in(unsigned block, unsigned barrier) {
  asm volatile(
      "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
      "  mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(barrier),
      "r"(block)
      : "memory");
}

// Until the latest phase with this parity has ended. For a new barrier, parity 1 has.
__device__ inline void wait_for(unsigned barrier, unsigned parity) {
  asm volatile(
      "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared.b64 ended, [%0], %1;"
      "  @!ended bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// ---- The copy engine (TMA). One thread asks for a whole box of a tensor map. ----

// The first box comes sooner if its map has been fetched already.
__device__ inline void prefetch(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

__device__ inline void load_box(unsigned to, const CUtensorMap& map, int row, int column,
                                unsigned barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(barrier)
      : "memory");
}

// To the same address, and the same barrier, in each of the cluster's blocks.
template <int Blocks>
__device__ void load_box_for_all(unsigned to, const CUtensorMap& map, int row, int column,
                                 unsigned barrier) {
  if (Blocks == 1) return load_box(to, map, row, column, barrier);
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::"
      "cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(barrier), "h"(short((1 << Blocks) - 1))
      : "memory");
}

// Each thread that wrote part of a box calls this before the box is stored.
__device__ inline void show_writes_to_copy_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void store_box(const CUtensorMap& map, int row, int column, unsigned from) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(from)
      : "memory");
}

// Until at most so many of this thread's stores still read shared memory.
template <int Pending>
__device__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// ---- The tensor cores. Four warps, a warpgroup, work together on 64 rows of sums. ----

// Of every 8 columns, a thread has two, in one row and then in the row 8 below. Its first are at
// row 16 * warp + lane / 4, and column 2 * (lane % 4).
template <int Columns>
using Sums = float[Columns / 2];

// For rows of 128 bytes, as a tensor map with `swizzle: 128` leaves them, 8 to every 1,024 bytes.
__device__ inline unsigned long long descriptor_of(unsigned address) {
  return (address & 0x3FFFF) >> 4 | 1ULL << 16 | (1024ULL >> 4) << 32 | 1ULL << 62;
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)

// These take 16 terms of the sum, for 128 or 256 columns.
__device__ inline void multiply(Sums<128>& sums, unsigned long long a, unsigned long long b,
                                int adds) {
  asm volatile(
      "{ .reg .pred adds; setp.ne.b32 adds, %66, 0;"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
      "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
      "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
      "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, %64, %65, adds, 1, 1, 0, 0; }"
      : SUMS_64(0)
      : "l"(a), "l"(b), "r"(adds));
}

__device__ inline void multiply(Sums<256>& sums, unsigned long long a, unsigned long long b,
                                int adds) {
  asm volatile(
      "{ .reg .pred adds; setp.ne.b32 adds, %130, 0;"
      "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
      "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
      "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
      "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, "
      "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, "
      "%87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, "
      "%104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, "
      "%118, %119, %120, %121, %122, %123, %124, %125, %126, %127}, "
      "%128, %129, adds, 1, 1, 0, 0; }"
      : SUMS_64(0), SUMS_64(64)
      : "l"(a), "l"(b), "r"(adds));
}

// Starts on 64 terms of the sum. Without `adds`, it replaces the sums.
template <int Count>
__device__ void start_product(float (&sums)[Count], unsigned a, unsigned b, bool adds) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < 4; ++k)
    multiply(sums, descriptor_of(a) + 2 * k, descriptor_of(b) + 2 * k, adds || k > 0);
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Until at most so many products are unfinished.
template <int Pending>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Until all are finished. The operands keep the compiler from reading the sums any earlier.
__device__ inline void wait_for_sums(Sums<128>& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0)::"memory");
}
__device__ inline void wait_for_sums(Sums<256>& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
}

__device__ inline unsigned rounded_pair(const float* two) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(two[0], two[1]);
  return reinterpret_cast<const unsigned&>(pair);
}

// A warp writes 16 x 16 of its sums. Lane l gives the address of row l % 16, from column l / 16
// * 8.
__device__ inline void write_sums(unsigned address, const float* eight) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
               "r"(rounded_pair(eight)), "r"(rounded_pair(eight + 2)), "r"(rounded_pair(eight + 4)),
               "r"(rounded_pair(eight + 6))
               : "memory");
}
