// Lets other threads run between a thread's load and its store to the same address, so that an
// update without an atomic is lost, as on a GPU. The compiler's -fsanitize=thread calls these
// functions around each memory access. No sanitizer library is linked.
#pragma once

#include "link.h"
#include "threads.h"

#define GPUEXP_HOOK extern "C" __attribute__((used, no_sanitize_thread))

#define GPUEXP_ACCESS_HOOKS(read, write, ...)                                          \
  GPUEXP_HOOK void __tsan_##read(void* at, ##__VA_ARGS__) {                            \
    if (gpuexp_cpu_link.watches_accesses) gpuexp_cpu_link.scheduler->before_load(at);  \
  }                                                                                    \
  GPUEXP_HOOK void __tsan_##write(void* at, ##__VA_ARGS__) {                           \
    if (gpuexp_cpu_link.watches_accesses) gpuexp_cpu_link.scheduler->before_store(at); \
  }

GPUEXP_ACCESS_HOOKS(read1, write1)
GPUEXP_ACCESS_HOOKS(read2, write2)
GPUEXP_ACCESS_HOOKS(read4, write4)
GPUEXP_ACCESS_HOOKS(read8, write8)
GPUEXP_ACCESS_HOOKS(read16, write16)
GPUEXP_ACCESS_HOOKS(read_range, write_range, long)

GPUEXP_HOOK void __tsan_init() {}
GPUEXP_HOOK void __tsan_vptr_update(void*, void*) {}
GPUEXP_HOOK void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
GPUEXP_HOOK void __tsan_atomic_signal_fence(int) {}

// The compiler turns its own atomics into calls too. A CPU reference may use them from real
// threads.
#define GPUEXP_UPDATE_HOOK(bits, T, name, builtin)                              \
  GPUEXP_HOOK T __tsan_atomic##bits##_##name(volatile void* at, T value, int) { \
    return builtin(static_cast<volatile T*>(at), value, __ATOMIC_SEQ_CST);      \
  }
#define GPUEXP_COMPARE_HOOK(bits, T, name)                                                         \
  GPUEXP_HOOK bool __tsan_atomic##bits##_##name(volatile void* at, void* old, T value, int, int) { \
    return __atomic_compare_exchange_n(static_cast<volatile T*>(at), static_cast<T*>(old), value,  \
                                       false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);                 \
  }
#define GPUEXP_ATOMIC_HOOKS(bits, T)                                              \
  GPUEXP_HOOK T __tsan_atomic##bits##_load(const volatile void* at, int) {        \
    return __atomic_load_n(static_cast<const volatile T*>(at), __ATOMIC_SEQ_CST); \
  }                                                                               \
  GPUEXP_HOOK void __tsan_atomic##bits##_store(volatile void* at, T value, int) { \
    __atomic_store_n(static_cast<volatile T*>(at), value, __ATOMIC_SEQ_CST);      \
  }                                                                               \
  GPUEXP_UPDATE_HOOK(bits, T, exchange, __atomic_exchange_n)                      \
  GPUEXP_UPDATE_HOOK(bits, T, fetch_add, __atomic_fetch_add)                      \
  GPUEXP_UPDATE_HOOK(bits, T, fetch_sub, __atomic_fetch_sub)                      \
  GPUEXP_UPDATE_HOOK(bits, T, fetch_and, __atomic_fetch_and)                      \
  GPUEXP_UPDATE_HOOK(bits, T, fetch_or, __atomic_fetch_or)                        \
  GPUEXP_UPDATE_HOOK(bits, T, fetch_xor, __atomic_fetch_xor)                      \
  GPUEXP_UPDATE_HOOK(bits, T, fetch_nand, __atomic_fetch_nand)                    \
  GPUEXP_COMPARE_HOOK(bits, T, compare_exchange_strong)                           \
  GPUEXP_COMPARE_HOOK(bits, T, compare_exchange_weak)

GPUEXP_ATOMIC_HOOKS(8, unsigned char)
GPUEXP_ATOMIC_HOOKS(16, unsigned short)
GPUEXP_ATOMIC_HOOKS(32, unsigned)
GPUEXP_ATOMIC_HOOKS(64, unsigned long)
