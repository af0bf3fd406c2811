// gpuexp's own kernels. Each function enqueues one on the stream.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <vector>

#include "backend/pass.h"

namespace gpuexp::backend::cuda {

// Uses at most `max_blocks` blocks and returns how many. Each block leaves its tally in `tallies`,
// unless that is null. Merged in order, the tallies give the same sum every time.
int launch_pass(const Pass& pass, int max_blocks, Tally* tallies, cudaStream_t stream);

// Brings the memory into L2 by reading it in 16-byte chunks. A shorter tail is left out.
void launch_read(const Bytes& memory, cudaStream_t stream);

// Gives the lines of `in_use` the normal priority in L2, and pushes them out by reading a word from
// every `stride` bytes of `filler`.
void launch_flush(const std::vector<Bytes>& in_use, const Bytes& filler, int stride,
                  cudaStream_t stream);

// Fills each SM's shared memory with NaNs.
void launch_poison_shared(int sm_count, int bytes_per_block, cudaStream_t stream);

// How the GPU's clock is read.
struct Clock {
  std::uint64_t mask = ~0ULL;  // clearing low bits simulates a coarse clock
  bool vernier = false;        // the SM's cycle counter refines a coarse clock
};

// Device memory for timing.
struct TimestampLog {
  std::uint64_t begin_ns;
  std::uint64_t logged;  // the number of times logged so far; the log is a ring buffer
  std::int64_t* log_ns;
  std::size_t log_size;
};

// An `end` logs the time since the `begin`.
enum class TimestampKind { ignored, begin, end };
void launch_timestamp(TimestampKind timestamp, TimestampLog* timestamps, Clock clock,
                      cudaStream_t stream);

// Spins for a time that grows by `step_cycles` with each logged time, over `steps` times.
void launch_ramp(const TimestampLog* timestamps, int step_cycles, int steps, cudaStream_t stream);

struct ClockReading {
  std::uint64_t tick_ns;  // the clock's smallest step
  double sm_mhz;
  double stolen_share;  // the share of the time in which the kernel was not running
};
void launch_read_clocks(ClockReading* reading, Clock clock, std::uint64_t spin_ns,
                        cudaStream_t stream);

}  // namespace gpuexp::backend::cuda
