// Defines a thread's indices, its block's barriers and shared memory, and its clock.
#pragma once

#include "link.h"

extern "C" {
__attribute__((visibility("default"))) gpuexp::cpu::Link gpuexp_cpu_link;
}

namespace gpuexp {
namespace cpu {

// These are variables rather than macros, since host code often declares its own `blockDim`.
static const uint3& threadIdx = reinterpret_cast<const uint3&>(gpuexp_cpu_link.thread);
static const uint3& blockIdx = reinterpret_cast<const uint3&>(gpuexp_cpu_link.block);
static const dim3& blockDim = reinterpret_cast<const dim3&>(gpuexp_cpu_link.block_size);
static const dim3& gridDim = reinterpret_cast<const dim3&>(gpuexp_cpu_link.grid_size);

inline Scheduler& scheduler() { return *gpuexp_cpu_link.scheduler; }

template <class To, class From>
To bits_as(const From& from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// Rewritten code uses the rest of this namespace.

// In a kernel's signature, this type replaces any type that needs a GPU.
struct GpuType {};

// Ends the launch. It does nothing in a global object's constructor, so the library still loads.
inline void needs_gpu(const char* what) {
  if (gpuexp_cpu_link.scheduler != nullptr) scheduler().needs_gpu(what);
}

template <class Variables>
void use_shared() {
  static_assert(sizeof(Variables) <= 48 << 10,
                "a block has 48 KiB of static shared memory; use extern __shared__ for more");
  static char declaration;
  scheduler().use_shared(&declaration, sizeof(Variables));
}

// The array is never freed.
inline unsigned char& new_shared_array(unsigned long size_bytes) {
  const unsigned long guards = size_bytes / guard_bytes + 3;
  return static_cast<unsigned char*>(aligned_alloc(1024, guards * guard_bytes))[guard_bytes];
}

// Returns the value once every lane at this line has computed its own.
template <class T>
T in_lockstep(T value, int line = __builtin_LINE()) {
  scheduler().converge(line);
  return value;
}

inline void yield() { scheduler().yield(); }

}  // namespace cpu
}  // namespace gpuexp

using gpuexp::cpu::blockDim;
using gpuexp::cpu::blockIdx;
using gpuexp::cpu::gridDim;
using gpuexp::cpu::threadIdx;
constexpr int warpSize = gpuexp::cpu::warp_size;

inline void __syncthreads() { gpuexp::cpu::scheduler().sync_block(false); }
inline int __syncthreads_count(int vote) { return gpuexp::cpu::scheduler().sync_block(vote); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }

// One host thread sees its own writes in order.
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

inline void __nanosleep(unsigned) { gpuexp::cpu::yield(); }
inline void __trap() { gpuexp::cpu::scheduler().fail("the kernel called __trap()"); }
#define __builtin_assume(condition) ((void)0)

// On the CPU device, one cycle is one nanosecond.
inline long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

extern "C" void gpuexp_assert_fail(const char* condition, const char* file, unsigned line,
                                   const char*) noexcept {
  char message[1024];
  snprintf(message, sizeof message, "%s:%u: assertion failed: %s", file, line, condition);
  gpuexp::cpu::scheduler().fail(message);
  abort();
}

// There are no caches to give hints to.
#define GPUEXP_LOAD(name)    \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
#define GPUEXP_STORE(name)                    \
  template <class T, class Value>             \
  void name(T* address, const Value& value) { \
    *address = value;                         \
  }
GPUEXP_LOAD(__ldg)
GPUEXP_LOAD(__ldca)
GPUEXP_LOAD(__ldcg)
GPUEXP_LOAD(__ldcs)
GPUEXP_LOAD(__ldlu)
GPUEXP_LOAD(__ldcv)
GPUEXP_STORE(__stwb)
GPUEXP_STORE(__stcg)
GPUEXP_STORE(__stcs)
GPUEXP_STORE(__stwt)
