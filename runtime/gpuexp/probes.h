// These are the probes. src/backend/cuda/code/instrument.cpp puts calls to them into a kernel's
// PTX. Each source of a module has its own copy, with the number GPUEXP_SOURCE in the names.
#pragma once
#ifdef __CUDACC__

#include "inspection.h"

#define GPUEXP_JOIN(name, number) name##_##number
#define GPUEXP_NUMBERED(name, number) GPUEXP_JOIN(name, number)
#define GPUEXP_OWN(name) GPUEXP_NUMBERED(name, GPUEXP_SOURCE)
#define GPUEXP_INLINE static __device__ __forceinline__
#define GPUEXP_PROBE extern "C" __device__ __noinline__ __attribute__((used))

// In a cubin, the settings are __constant__, since a __device__ variable would be restored with the
// user's. In a library with relocatable code, the driver crashes on a copy to a constant's address.
#ifndef GPUEXP_HOST_LIBRARY
__constant__ gpuexp::inspection::Settings GPUEXP_OWN(gpuexp_settings);
#else
__device__ gpuexp::inspection::Settings GPUEXP_OWN(gpuexp_settings);

extern "C" __attribute__((visibility("default"))) void* GPUEXP_OWN(gpuexp_settings_at)() {
  void* address = nullptr;
  cudaGetSymbolAddress(&address, GPUEXP_OWN(gpuexp_settings));
  return address;
}
#endif

namespace gpuexp {
namespace inspection {

GPUEXP_INLINE const Settings& settings() { return GPUEXP_OWN(gpuexp_settings); }

GPUEXP_INLINE unsigned thread_in_block() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
GPUEXP_INLINE unsigned own_lane() { return thread_in_block() % 32; }
GPUEXP_INLINE bool is_first_of(unsigned lanes) { return __ffs(lanes) - 1 == int(own_lane()); }

GPUEXP_INLINE Word now_ns() {
  Word ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

GPUEXP_INLINE Counts& counts_of(unsigned site) {
  unsigned sm = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  return settings().counts[site * counts_per_site + sm % counts_per_site];
}

GPUEXP_INLINE unsigned mix(unsigned hash, unsigned next) {
  hash = (hash ^ next) * 0x9E3779B1U + 0x7F4A7C15U;
  hash = (hash ^ hash >> 15) * 0x85EBCA77U;
  return hash ^ hash >> 13;
}

GPUEXP_INLINE bool is_counted(unsigned lanes) {
  if (settings().seed != 0) return false;
  const unsigned last = settings().one_in - 1;
  return last == 0 ||
         (mix(0, __shfl_sync(lanes, unsigned(clock64()), __ffs(lanes) - 1)) & last) == 0;
}

// atomicAdd is avoided because ptxas starts a function that uses it with a YIELD. The lanes of two
// branches would then converge inside a probe, and miss each other where the branches join.
GPUEXP_INLINE void add_to(Word& total, Word more) {
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(&total), "l"(more));
}

GPUEXP_INLINE void add(Tally& tally, unsigned lanes, unsigned used, unsigned needed) {
  if (!is_first_of(lanes)) return;
  add_to(tally.requests, 1);
  add_to(tally.used, used);
  add_to(tally.needed, needed);
}

// Counts the different keys. All of `lanes` must call this, and the functions below, together.
GPUEXP_INLINE unsigned distinct(unsigned lanes, unsigned key) {
  return __popc(__ballot_sync(lanes, is_first_of(__match_any_sync(lanes, key))));
}

// Returns how many lanes in the mask come before this lane.
GPUEXP_INLINE unsigned rank_in(unsigned mask) { return __popc(mask & ((1U << own_lane()) - 1)); }

GPUEXP_INLINE void count_sectors(Counts& counts, unsigned lanes, Word address, unsigned bytes) {
  const unsigned wanted_bytes = bytes * distinct(lanes, unsigned(address));
  const unsigned used = distinct(lanes, unsigned(address / sector_bytes));
  const unsigned needed = (wanted_bytes + sector_bytes - 1) / sector_bytes;
  const unsigned from_first = lanes >> (__ffs(lanes) - 1);
  const bool has_gaps = (from_first & (from_first + 1)) != 0 &&
                        distinct(lanes, unsigned(address) - own_lane() * bytes) == 1;
  add(counts.sectors, lanes, used, has_gaps ? used : needed);
  if (has_gaps) add(counts.gaps, lanes, used, needed);
}

GPUEXP_INLINE void add_bits(Word& seen, Word bits) {
  if ((bits & ~seen) != 0) asm volatile("red.global.or.b64 [%0], %1;" ::"l"(&seen), "l"(bits));
}

GPUEXP_INLINE void count_in_pattern(Counts& counts, unsigned lanes, Word value) {
  if (is_first_of(lanes)) add_to(counts.in_pattern, 1);
  add_bits(counts.ones, value);
  add_bits(counts.zeros, ~value);
}

GPUEXP_INLINE void count_pattern(Counts& counts, unsigned lanes, Word address) {
  const int first = __ffs(lanes) - 1;
  const Word step = __shfl_down_sync(lanes, address, 1) - address;
  const Word stride = __shfl_sync(lanes, step, first);
  const bool next_follows = (lanes >> own_lane() & 2) != 0 && step == stride;
  // A bit is set for each lane where a run with that stride starts, or has just ended.
  const unsigned edges = (lanes & ~(lanes << 1)) | __ballot_sync(lanes, !next_follows) << 1;
  const unsigned group = edges & 0xAAAAAAAA   ? 1
                         : edges & 0x44444444 ? 2
                         : edges & 0x10101010 ? 4
                         : edges & 0x01000100 ? 8
                         : edges & 0x00010000 ? 16
                                              : 32;
  const Word pattern = group == 1 ? 1 : stride << 8 | group;
  add_bits(counts.pattern_ones, pattern);
  add_bits(counts.pattern_zeros, ~pattern);
  const Word earlier = __shfl_sync(lanes, counts.pattern, first);
  if (earlier == 0) counts.pattern = pattern;
  if (earlier == 0 || earlier == pattern)
    count_in_pattern(counts, lanes, address - own_lane() % group * stride);
}

// Returns true if every lane has the same address as lane ^ `apart`, wherever that lane is active.
GPUEXP_INLINE bool are_paired(unsigned lanes, unsigned same_address, unsigned apart) {
  return __all_sync(lanes, ((same_address | ~lanes) >> (own_lane() ^ apart) & 1) != 0);
}

// The banks serve 128 bytes per wavefront, so wide accesses go by half or quarter warps, but a pair
// of lanes that load one address counts as one lane. A group of lanes needs one wavefront for each
// word in its busiest bank.
GPUEXP_INLINE void count_wavefronts(Counts& counts, unsigned lanes, unsigned address,
                                    unsigned bytes, unsigned flags) {
  const unsigned run_bytes = flags & in_run_of_16 ? 16 : flags & in_run_of_8 ? 8 : 0;
  if (run_bytes != 0 && __all_sync(lanes, ((address - (flags >> 8)) & (run_bytes - 1)) == 0)) {
    if (flags >> 8 != 0) return;
    bytes = run_bytes;
  }
  const unsigned shift = bytes >= 16 ? 4 : bytes >= 8 ? 3 : 2;
  const unsigned same_word = __match_any_sync(lanes, address >> shift);
  const bool in_pairs = shift > 2 && (flags & writes) == 0 &&
                        (are_paired(lanes, same_word, 1) || are_paired(lanes, same_word, 2));
  const unsigned width = (in_pairs ? 256 : 128) >> shift;
  const unsigned first = own_lane() & ~(width - 1);
  const unsigned group = lanes & (~0U >> (32 - width) << first);
  const bool is_first_of_word = is_first_of(same_word & group);
  const unsigned same_bank = __match_any_sync(lanes, address % 128 >> shift) &
                             __ballot_sync(lanes, is_first_of_word) & group;
  add(counts.wavefronts, lanes,
      distinct(lanes, 32 * first + (is_first_of_word ? rank_in(same_bank) : 0)),
      __popc(__ballot_sync(lanes, is_first_of(group))));
}

GPUEXP_INLINE void count_collisions(Counts& counts, unsigned lanes, Word address) {
  add(counts.collisions, lanes,
      distinct(lanes, rank_in(__match_any_sync(lanes, unsigned(address)))), 1);
}

GPUEXP_INLINE bool is_in_bounds(unsigned site, Word address, unsigned bytes, unsigned flags) {
  bool is_near = false;
  const Word margin = settings().margin;
  for (unsigned k = 0; k < settings().buffer_count; ++k) {
    const Buffer& buffer = settings().buffers[k];
    const Word offset = address - buffer.address;
    const Word size = buffer.size_bytes + settings().overrun;
    if (offset < size && offset + bytes - (flags >> 8) <= size) {
      const Word last = (offset + bytes - (flags >> 8) - 1) >> buffer.granule_bits;
#pragma unroll 1
      for (Word granule = offset >> buffer.granule_bits; granule <= last; ++granule) {
        unsigned char* touched = buffer.touched + 2 * granule;
        if ((flags & (writes | atomic)) != writes && touched[0] == 0) touched[0] = 1;
        if (flags & writes && touched[1] == 0) touched[1] = 1;
      }
      return true;
    }
    is_near |= offset + margin < buffer.size_bytes + 2 * margin;
  }
  if (!is_near) return true;
  Counts& counts = counts_of(site);
  add_to(counts.out_of_bounds, 1);
  // The maximum of the complements keeps the lowest address.
  asm volatile("red.global.max.u64 [%0], %1;" ::"l"(&counts.out_of_bounds_address), "l"(~address));
  return false;
}

// The two seeds of a pair delay opposite halves of the warps, of the lanes, or of the sites.
GPUEXP_INLINE void delay(unsigned site) {
  const unsigned pair = (settings().seed - 1) / 2;
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned warp_hash = mix(mix(mix(0, pair), block), thread_in_block() / 32);
  const unsigned site_hash = mix(warp_hash, site);
  const unsigned half = pair % 3 == 0   ? warp_hash
                        : pair % 3 == 1 ? warp_hash >> own_lane()
                                        : site_hash;
  if ((half ^ settings().seed) & 1) return;
  Word& end_ns = counts_of(site).delays_end_ns;
  if (end_ns == 0) end_ns = now_ns() + settings().delaying_ns;
  if (now_ns() > end_ns) return;
  // The compiler must assume that this loop waits for other lanes, so it lets them run ahead.
  const long long until = clock64() + 3000 + (site_hash >> 20);
  while (clock64() < until && static_cast<volatile Word&>(end_ns) != 0) __nanosleep(200);
}

// This probe runs before an access, and returns 0 if it is out of bounds and must be skipped.
GPUEXP_PROBE unsigned GPUEXP_OWN(gpuexp_probe_access)(unsigned site, Word address, unsigned bytes,
                                                      unsigned flags) {
  if (settings().counts == nullptr) return 1;
  const unsigned lanes = __activemask();
  const void* pointer = reinterpret_cast<const void*>(address);
  const bool is_shared = flags & generic ? __isShared(pointer) : flags & in_shared;
  const bool is_global = bytes != 0 && (flags & generic ? __isGlobal(pointer) : !is_shared);
  const bool is_allowed = !is_global || is_in_bounds(site, address, bytes, flags);
  if (is_counted(lanes)) {
    Counts& counts = counts_of(site);
    const unsigned global_lanes = __ballot_sync(lanes, is_global);
    const unsigned shared_lanes = __ballot_sync(lanes, is_shared);
    if (is_global) count_sectors(counts, global_lanes, address, bytes);
    if (is_shared) count_wavefronts(counts, shared_lanes, unsigned(address), bytes, flags);
    if (flags & atomic) count_collisions(counts, lanes, address);
    count_pattern(counts, lanes, address);
  }
  __syncwarp(lanes);
  if (settings().seed != 0) delay(site);
  return is_allowed;
}

// This probe is given an address in constant memory, which serves one address at a time, or a
// divisor.
GPUEXP_PROBE void GPUEXP_OWN(gpuexp_probe_value)(unsigned site, Word value) {
  if (settings().counts == nullptr) return;
  const unsigned lanes = __activemask();
  if (is_counted(lanes)) {
    add(counts_of(site).collisions, lanes, distinct(lanes, unsigned(value)), 1);
    count_in_pattern(counts_of(site), lanes, value);
  }
  __syncwarp(lanes);
}

// This probe runs at the start of a basic block, and before an access whose address is unknown.
GPUEXP_PROBE void GPUEXP_OWN(gpuexp_probe_lanes)(unsigned site) {
  if (settings().counts == nullptr) return;
  const unsigned lanes = __activemask();
  if (is_counted(lanes)) add(counts_of(site).lanes, lanes, 32, __popc(lanes));
  __syncwarp(lanes);
}

// With delays, an asynchronous copy lands as late as it may: its destination is NaN until the
// thread waits. This probe returns 0 if it has taken the copy over.
GPUEXP_PROBE unsigned GPUEXP_OWN(gpuexp_probe_copy)(LateCopies* late, Word to, Word from,
                                                    unsigned bytes, unsigned bytes_read) {
  const unsigned lanes = __activemask();
  const bool is_late = settings().seed != 0 && late->count < LateCopies::capacity;
  if (is_late) {
    late->all[late->count++] = {from, unsigned(to), late->groups, (unsigned short)bytes,
                                (unsigned short)bytes_read};
    auto* words = static_cast<volatile unsigned*>(__cvta_shared_to_generic(to));
    for (unsigned k = 0; k < bytes / 4; ++k) words[k] = 0x7FF57FF5;
  }
  __syncwarp(lanes);
  return !is_late;
}

// This probe commits a group if `commits` is 1, and then makes the copies of all but the last
// `pending` groups.
GPUEXP_PROBE void GPUEXP_OWN(gpuexp_probe_wait)(LateCopies* late, unsigned commits,
                                                unsigned pending) {
  const unsigned lanes = __activemask();
  late->groups += commits;
  unsigned kept = 0;
  for (unsigned k = 0; k < late->count; ++k) {
    const LateCopies::Copy copy = late->all[k];
    if (late->groups - copy.group <= pending) {
      late->all[kept++] = copy;
      continue;
    }
    auto* to = static_cast<volatile unsigned char*>(__cvta_shared_to_generic(copy.to));
    const auto* from =
        static_cast<const volatile unsigned char*>(__cvta_global_to_generic(copy.from));
    for (unsigned at = 0; at < copy.bytes; ++at) to[at] = at < copy.bytes_read ? from[at] : 0;
  }
  late->count = kept;
  __syncwarp(lanes);
}

// This probe runs after a kernel has let its dependent kernel start. With delays it pauses for
// longer than a launch takes, so that the other kernel does start first.
GPUEXP_PROBE void GPUEXP_OWN(gpuexp_probe_trigger)() {
  const unsigned lanes = __activemask();
  const Word until_ns = settings().seed != 0 ? now_ns() + 100'000 : 0;
  while (now_ns() < until_ns) __nanosleep(1000);
  __syncwarp(lanes);
}

}  // namespace inspection
}  // namespace gpuexp
#endif
