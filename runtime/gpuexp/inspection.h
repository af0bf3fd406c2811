// What gpuexp and instrumented code tell each other, through the GPU's memory.
#pragma once

namespace gpuexp {
namespace inspection {

using Word = unsigned long long;

// Of one access. In shared memory, the second byte is how far it lies into a run that ptxas may
// make one access of. Elsewhere it is how many of its last bytes may lie outside a buffer.
enum How : unsigned {
  in_shared = 1,
  generic = 2,
  writes = 4,
  atomic = 8,
  in_run_of_8 = 16,
  in_run_of_16 = 32
};

// What warps' requests took, and the least that they could have.
struct Tally {
  Word requests, used, needed;
};

// A site has several, so that SMs seldom add to the same.
constexpr unsigned counts_per_site = 32;
struct Counts {
  Tally lanes, sectors, turns, collisions;
  Word strays, stray_address;
  Word delays_end_ns;
};

constexpr unsigned sector_bytes = 32;
struct Buffer {
  Word address, size_bytes;
  unsigned char* touched;  // two for each sector: whether it was read, and written
};

struct Settings {
  Counts* counts;  // null: the probes do nothing
  const Buffer* buffers;
  unsigned buffer_count;
  unsigned one_in;   // of so many requests, one is counted: a power of two
  Word margin;       // an access this near to a buffer, and in none, is a stray
  Word delaying_ns;  // for how long a site delays, once it is reached
  unsigned seed;     // of the delays; with 0 there are none, and requests are counted
};

}  // namespace inspection
}  // namespace gpuexp
