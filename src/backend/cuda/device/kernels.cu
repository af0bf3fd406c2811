#include <algorithm>

#include "backend/cuda/device/kernels.h"

namespace gpuexp::backend::cuda {
namespace {

constexpr int block_threads = 256;

__device__ std::uint64_t now_ns(Clock clock) {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now & clock.mask;
}

__device__ std::uint64_t next_step(Clock clock, std::uint64_t after) {
  std::uint64_t now = after;
  while (now == after) now = now_ns(clock);
  return now;
}

// Uses the value, so that the compiler keeps the loads that it came from.
__device__ void use(unsigned value) {
  if (value == 1) asm volatile("membar.cta;");
}

template <class Operation>
__global__ void __launch_bounds__(block_threads)
    run_pass(Operation operation, std::int64_t indices, Tally* tallies) {
  Tally tally;
  const std::int64_t stride = std::int64_t{gridDim.x} * block_threads;
  for (std::int64_t i = blockIdx.x * block_threads + threadIdx.x; i < indices; i += stride) {
    operation(i, tally);
  }
  if (tallies == nullptr) return;

  __shared__ alignas(Tally) unsigned char storage[block_threads * sizeof(Tally)];
  auto* partial = reinterpret_cast<Tally*>(storage);
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    partial[threadIdx.x] = tally;
    __syncthreads();
    if (threadIdx.x < half) tally.merge(partial[threadIdx.x + half]);
    __syncthreads();
  }
  if (threadIdx.x == 0) tallies[blockIdx.x] = tally;
}

constexpr int loads_per_thread = 4;

__global__ void read(const uint4* data, std::int64_t size) {
  const std::int64_t first =
      std::int64_t{blockIdx.x} * block_threads * loads_per_thread + threadIdx.x;
  unsigned seen = 0;
  for (int k = 0; k < loads_per_thread; ++k) {
    const std::int64_t i = first + k * block_threads;
    const uint4 value = i < size ? __ldcg(data + i) : uint4{};
    seen |= value.x | value.y | value.z | value.w;
  }
  use(seen);
}

constexpr int line_bytes = 128;
constexpr int lines_per_block = 4 * block_threads;

// The memory whose L2 lines the first blocks of a flush reset to the normal priority.
struct Ranges {
  static constexpr int capacity = 16;
  int count = 0;
  std::uintptr_t begin[capacity], end[capacity];
  unsigned blocks[capacity];
};

__global__ void flush(Ranges ranges, Bytes filler, int stride) {
  unsigned block = blockIdx.x;
  int range = 0;
  while (range < ranges.count && block >= ranges.blocks[range]) block -= ranges.blocks[range++];
  unsigned seen = 0;
  for (int k = 0; k < lines_per_block; k += block_threads) {
    const std::int64_t i = std::int64_t{block} * lines_per_block + k + threadIdx.x;
    if (range == ranges.count) {
      if (i * stride < filler.size)
        seen |= __ldcg(reinterpret_cast<const unsigned*>(filler.data + i * stride));
    } else {
#if __CUDA_ARCH__ >= 800  // older GPUs' lines have no priorities
      if (const std::uintptr_t line = ranges.begin[range] + i * line_bytes;
          line < ranges.end[range])
        asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(line));
#endif
    }
  }
  use(seen);
}

__global__ void poison_shared(int words) {
  extern __shared__ volatile unsigned shared[];
  for (int i = threadIdx.x; i < words; i += blockDim.x) shared[i] = 0x7FF5'7FF5;
}

// All timestamps are one kernel, so that the first launch brings the code into the cache.
//
// With a vernier, the `begin` waits for a step of the clock. The `end` waits for a step too, and
// takes off the SM's cycles since its own start, at the rate that it finds over four more steps.
__global__ void timestamp(TimestampKind role, TimestampLog* timestamps, Clock clock) {
  const long long entered = clock64();
  std::uint64_t now = now_ns(clock);
  if (clock.vernier && role != TimestampKind::ignored) now = next_step(clock, now);
  if (role == TimestampKind::begin) timestamps->begin_ns = now;
  if (role != TimestampKind::end) return;
  if (clock.vernier) {
    const long long at_step = clock64();
    std::uint64_t later = now;
    for (int k = 0; k < 4; ++k) later = next_step(clock, later);
    now -= (at_step - entered) * (later - now) / (clock64() - at_step);
  }
  timestamps->log_ns[timestamps->logged++ % timestamps->log_size] = now - timestamps->begin_ns;
}

__global__ void ramp(const TimestampLog* timestamps, int step_cycles, int steps) {
  if (steps == 0) return;
  const long long start = clock64();
  const long long cycles = step_cycles * (steps + timestamps->logged % steps);
  while (clock64() - start < cycles) continue;
}

// Counts the SM's cycles in windows that start and end on a step of the clock, so that a coarse one
// costs no accuracy. A window that ends late has waited for another process. The inner loop must
// stay short, or it would miss steps, and take two for one.
__global__ void read_clocks(ClockReading* reading, Clock clock, std::uint64_t spin_ns) {
  constexpr std::uint64_t window_ns = 20'000, late_ns = 50'000, patience_ns = 1'000'000'000;
  const std::uint64_t start = now_ns(clock);
  std::uint64_t last = start, stolen_ns = 0;
  for (;;) {
    const std::uint64_t due = last + window_ns;
    const std::uint64_t begin = next_step(clock, now_ns(clock));
    const long long begin_cycles = clock64();
    std::uint64_t tick = ~0ULL;
    last = begin;
    while (last - begin < window_ns) {
      const std::uint64_t now = next_step(clock, last);
      if (now - last < tick) tick = now - last;
      last = now;
    }
    const long long cycles = clock64() - begin_cycles;
    const bool is_late = last > due + late_ns;
    if (is_late) stolen_ns += last - due;
    if (last - start < (is_late ? patience_ns : spin_ns)) continue;
    *reading = {tick, 1e3 * cycles / (last - begin), 1.0 * stolen_ns / (last - start)};
    return;
  }
}

}  // namespace

int launch_pass(const Pass& pass, int max_blocks, Tally* tallies, cudaStream_t stream) {
  return std::visit(
      [&](const auto& operation) {
        const std::int64_t indices = operation.indices();
        const int blocks =
            std::clamp<std::int64_t>((indices - 1) / block_threads + 1, 1, max_blocks);
        run_pass<<<blocks, block_threads, 0, stream>>>(operation, indices, tallies);
        return blocks;
      },
      pass);
}

void launch_read(const Bytes& memory, cudaStream_t stream) {
  const std::int64_t size = memory.size / 16;
  const auto blocks = static_cast<unsigned>(size / (block_threads * loads_per_thread) + 1);
  read<<<blocks, block_threads, 0, stream>>>(reinterpret_cast<const uint4*>(memory.data), size);
}

void launch_flush(const std::vector<Bytes>& in_use, const Bytes& filler, int stride,
                  cudaStream_t stream) {
  Ranges ranges;
  unsigned blocks = 0;
  for (const Bytes& memory : in_use) {
    if (ranges.count == Ranges::capacity) {
      flush<<<blocks, block_threads, 0, stream>>>(ranges, {}, stride);
      blocks = ranges.count = 0;
    }
    const int k = ranges.count++;
    const auto address = reinterpret_cast<std::uintptr_t>(memory.data);
    ranges.begin[k] = address - address % line_bytes;
    ranges.end[k] = address + memory.size;
    blocks += ranges.blocks[k] =
        (ranges.end[k] - ranges.begin[k]) / line_bytes / lines_per_block + 1;
  }
  blocks += filler.size / stride / lines_per_block + 1;
  flush<<<blocks, block_threads, 0, stream>>>(ranges, filler, stride);
}

void launch_poison_shared(int sm_count, int bytes_per_block, cudaStream_t stream) {
  cudaFuncSetAttribute(poison_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes_per_block);
  poison_shared<<<sm_count, 1024, bytes_per_block, stream>>>(bytes_per_block / 4);
}

void launch_timestamp(TimestampKind role, TimestampLog* timestamps, Clock clock,
                      cudaStream_t stream) {
  timestamp<<<1, 1, 0, stream>>>(role, timestamps, clock);
}

void launch_ramp(const TimestampLog* timestamps, int step_cycles, int steps, cudaStream_t stream) {
  ramp<<<1, 1, 0, stream>>>(timestamps, step_cycles, steps);
}

void launch_read_clocks(ClockReading* reading, Clock clock, std::uint64_t spin_ns,
                        cudaStream_t stream) {
  read_clocks<<<1, 1, 0, stream>>>(reading, clock, spin_ns);
}

}  // namespace gpuexp::backend::cuda
