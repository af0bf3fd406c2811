// gpuexp's own kernels. Each function enqueues one on the stream.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <vector>

#include "backend/pass.h"

namespace gpuexp::backend::cuda {

// Uses at most `max_blocks` blocks and returns how many. Each leaves its tally in `tallies`, unless
// that is null; merged in order, they give the same sum every time.
int launch_pass(const Pass& pass, int max_blocks, Tally* tallies, cudaStream_t stream);

// Reads the memory, but for any last bytes short of 16, through L2 and writes nothing.
void launch_read(const Bytes& memory, cudaStream_t stream);

// Gives the lines of `in_use` the normal priority in L2, and pushes them out by reading a word from
// every `stride` bytes of `filler`.
void launch_flush(const std::vector<Bytes>& in_use, const Bytes& filler, int stride,
                  cudaStream_t stream);

// Fills each SM's shared memory with NaNs.
void launch_poison_shared(int sm_count, int bytes_per_block, cudaStream_t stream);

// How the GPU's clock is read.
struct Clock {
  std::uint64_t mask = ~0ULL;  // makes a fine clock coarse
  bool vernier = false;
};

// Device memory for timing.
struct TimestampLog {
  std::uint64_t begin_ns;
  std::uint64_t logged;  // ever; the log is a ring
  std::int64_t* log_ns;
  std::size_t log_size;
};

// An `end` logs the time since the `begin`.
enum class TimestampKind { ignored, begin, end };
void launch_timestamp(TimestampKind stamp, TimestampLog* stamps, Clock clock, cudaStream_t stream);

// Spins for `step_cycles` longer with each of a series of `steps` logged times.
void launch_ramp(const TimestampLog* stamps, int step_cycles, int steps, cudaStream_t stream);

struct ClockReading {
  std::uint64_t tick_ns;  // the clock's smallest step
  double sm_mhz;
};
void launch_read_clocks(ClockReading* reading, Clock clock, cudaStream_t stream);

}  // namespace gpuexp::backend::cuda
