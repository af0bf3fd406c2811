// gpuexp and instrumented code exchange these structures through the GPU's memory.
#pragma once

namespace gpuexp {
namespace inspection {

using Word = unsigned long long;

// The flags of one access. For shared memory, the second byte is the offset into a run of accesses
// that ptxas may merge. Otherwise it is how many trailing bytes may lie outside a buffer.
enum AccessFlags : unsigned {
  in_shared = 1,
  generic = 2,
  writes = 4,
  atomic = 8,
  in_run_of_8 = 16,
  in_run_of_16 = 32
};

// Counts warp requests, the resources that they used, and the least that they could have used.
struct Tally {
  Word requests, used, needed;
};

// Each site has several copies of its counts, so that SMs seldom add to the same copy.
constexpr unsigned counts_per_site = 32;
struct Counts {
  Tally lanes, sectors, wavefronts, collisions;
  Tally gaps;  // the sectors of requests that would be contiguous if every lane were active
  // A request's lanes fall into equal groups, in each of which the addresses have one stride. One
  // of the first requests sets the pattern: that stride times 256, plus the lanes in a group.
  Word pattern;
  Word pattern_ones, pattern_zeros;  // the bits seen set, and seen clear, in any request's pattern
  Word in_pattern;                   // about how many requests have that pattern
  Word ones, zeros;    // the bits seen set, and seen clear, in their groups' first addresses
  Word out_of_bounds;  // the number of such accesses
  Word out_of_bounds_address;  // the complement of their lowest address
  Word delays_end_ns;
};

// The `cp.async` copies that one thread has put off until it waits for them. It starts as zeros.
struct LateCopies {
  static constexpr unsigned capacity = 32;
  unsigned count;
  unsigned groups;  // the number of groups committed so far
  struct Copy {
    Word from;
    unsigned to;  // in shared memory
    unsigned group;
    unsigned short bytes, bytes_read;
  } all[capacity];
};

constexpr unsigned sector_bytes = 32;
struct Buffer {
  Word address, size_bytes;
  unsigned char* touched;  // two flags for each granule: read, and written
  unsigned granule_bits;   // a granule has 2^granule_bits bytes
};

struct Settings {
  Counts* counts;  // If this is null, the probes do nothing.
  const Buffer* buffers;
  unsigned buffer_count;
  unsigned one_in;   // One request in this many is counted. It is a power of two.
  Word margin;       // An access this near to a buffer, but in none, is out of bounds.
  Word delaying_ns;  // how long a site keeps delaying after it is first reached
  unsigned seed;     // the seed of the delays; 0 means that requests are counted instead
  unsigned overrun;  // an access may end this many bytes after its buffer
};

}  // namespace inspection
}  // namespace gpuexp
