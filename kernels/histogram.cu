// Counting how often each byte occurs. Run by configs/histogram.yaml.
// Every kernel adds to `bins`, which must be cleared first, and takes any number of blocks.

constexpr unsigned kBins = 256;

__global__ void clear_bins(unsigned* bins) { bins[threadIdx.x] = 0; }

// ---- Two ways for a warp to count its 32 values. A lane that has none passes kBins. ----

struct EachLane {
  static __device__ void count(unsigned* bins, unsigned value) {
    if (value < kBins) atomicAdd(&bins[value], 1u);
  }
};

// Warp aggregation: of the lanes that hold the same value, the first adds for them all.
struct FirstOfPeers {
  static __device__ void count(unsigned* bins, unsigned value) {
    const unsigned peers = __match_any_sync(~0u, value);
    const unsigned first_peer = __ffs(peers) - 1;
    if (value < kBins && threadIdx.x % 32 == first_peer) atomicAdd(&bins[value], __popc(peers));
  }
};

// Counts this block's share of the input. All its threads go round the loop equally often.
template <class Who>
__device__ void count_share(const unsigned char* in, unsigned* bins, unsigned n) {
  for (unsigned start = blockIdx.x * blockDim.x; start < n; start += gridDim.x * blockDim.x) {
    const unsigned i = start + threadIdx.x;
    Who::count(bins, i < n ? in[i] : kBins);
  }
}

// ---- Two places to count in. ----

template <class Who>
__global__ void count_in_global(const unsigned char* in, unsigned* bins, int n) {
  count_share<Who>(in, bins, n);
}

// Blocks of kBins threads.
template <class Who>
__global__ void count_in_shared(const unsigned char* in, unsigned* bins, int n) {
  __shared__ unsigned own_bins[kBins];
  own_bins[threadIdx.x] = 0;
  __syncthreads();
  count_share<Who>(in, own_bins, n);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own_bins[threadIdx.x]);
}

// ---- Tuned. ----

// Each lane has a column of counters, and a column lies in one bank. So a warp's 32 atomics never
// conflict, whatever the data; they are atomics only because the block's warps share the columns.
using Columns = unsigned[kBins][32];

__device__ void count_16_bytes(Columns& columns, uint4 bytes) {
  const unsigned words[] = {bytes.x, bytes.y, bytes.z, bytes.w};
#pragma unroll
  for (int k = 0; k < 16; ++k) {
    const unsigned value = words[k / 4] >> (k % 4 * 8) & 0xff;
    atomicAdd(&columns[value][threadIdx.x % 32], 1u);
  }
}

constexpr int kTunedBlock = 1024;
constexpr int kLoads = 2;

// Two blocks on each SM, and two 16-byte loads in flight in each thread, keep DRAM busy while
// other warps count. `in` is aligned to 16 bytes.
__global__ void __launch_bounds__(kTunedBlock, 2)
    count_tuned(const unsigned char* in, unsigned* bins, int n) {
  __shared__ Columns columns;
  const int lane = threadIdx.x % 32;
  for (unsigned b = threadIdx.x / 32; b < kBins; b += kTunedBlock / 32) columns[b][lane] = 0;
  __syncthreads();

  const uint4* chunks = reinterpret_cast<const uint4*>(in);
  const int first = blockIdx.x * kLoads * kTunedBlock + threadIdx.x;
  for (int c = first; c < n / 16; c += gridDim.x * kLoads * kTunedBlock) {
    uint4 loaded[kLoads];
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      if (c + k * kTunedBlock < n / 16) loaded[k] = chunks[c + k * kTunedBlock];
    }
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      if (c + k * kTunedBlock < n / 16) count_16_bytes(columns, loaded[k]);
    }
  }
  if (first < n % 16) atomicAdd(&columns[in[n - 1 - first]][lane], 1u);  // after the last chunk
  __syncthreads();

  if (threadIdx.x < kBins) {
    unsigned count = 0;  // each lane starts at its own column, again to avoid conflicts
    for (int k = 0; k < 32; ++k) count += columns[threadIdx.x][(lane + k) % 32];
    if (count > 0) atomicAdd(&bins[threadIdx.x], count);
  }
}
