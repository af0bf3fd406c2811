// This is the interface between a user's library and the CPU device. Both compile this header.
#pragma once

namespace gpuexp {
namespace cpu {

constexpr unsigned warp_size = 32;
constexpr unsigned max_shared_bytes = 227 << 10;
constexpr unsigned guard_bytes = 16 << 10;  // the size of the guard on each side of a shared array

// The values that the lanes of a warp passed to one sync_lanes. `values` is indexed by lane, and is
// valid until the caller next calls the scheduler.
struct LaneValues {
  unsigned lanes;
  const unsigned long long* values;
};

// The running CUDA thread calls these functions, and other threads run while it waits.
class Scheduler {
 public:
  // Waits for every thread of the block that has not exited, and counts their votes.
  virtual int sync_block(bool vote) = 0;
  // Waits for every lane in `mask` that has not exited.
  virtual LaneValues sync_lanes(unsigned mask, unsigned long long value) = 0;
  // Waits until the rest of the warp has run as far as it can, and returns the lanes at this line.
  virtual unsigned converge(int line) = 0;
  // Lets other threads run, since the caller may be polling for a value that they will write.
  virtual void yield() = 0;
  // Counts a declaration's static shared memory once, however often the declaration is executed.
  virtual void use_shared(const void* declaration, unsigned long size_bytes) = 0;
  // Poisons a static shared array and its guards once per launch, and checks the guards at the end.
  virtual void watch_shared(const char* name, void* array, unsigned long size_bytes) = 0;
  // While the link `watches_accesses`, these are told of every load and store that is no atomic.
  virtual void before_load(const void* address) = 0;
  virtual void before_store(const void* address) = 0;

  // These two functions end the launch.
  virtual void needs_gpu(const char* what) = 0;
  virtual void fail(const char* why) = 0;

 protected:
  ~Scheduler() = default;
};

struct Index {
  unsigned x, y, z;
};

// Each library exports one Link, as gpuexp_cpu_link.
struct Link {
  Scheduler* scheduler;  // null between calls
  Index thread, block, block_size, grid_size;
  unsigned lane;
  bool watches_accesses;
  alignas(1024) unsigned char dynamic_shared[max_shared_bytes];
};

}  // namespace cpu
}  // namespace gpuexp
