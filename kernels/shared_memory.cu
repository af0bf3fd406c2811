// How fast shared memory is, and how attempts to time it go wrong.
// Run by configs/shared-memory.yaml.

constexpr int kBlock = 256;

// ---- A loop of writes to one slot per thread. ----

enum Value {
  kConstant,
  kComputed,  // from one input, loaded before the loop
  kLoaded,    // the same arithmetic, from a new input each time
};

// `zero` is an argument so that the compiler cannot see that each write replaces the one before,
// and keep only the last. Unlike `volatile`, that leaves ordinary store instructions.
template <Value What>
__device__ void write_repeatedly(const int* __restrict__ in, int* __restrict__ slot, int writes,
                                 int zero) {
  const int threads = gridDim.x * blockDim.x;
  const int first = in[0];
#pragma unroll 8
  for (int k = 0; k < writes; ++k, slot += zero) {
    if (What == kConstant) *slot = 7;
    if (What == kComputed) *slot = first + k;
    if (What == kLoaded) *slot = in[k * threads] + k;
  }
}

template <Value What>
__global__ void write_to_global(const int* in, int* out, int writes, int zero) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  write_repeatedly<What>(&in[i], &out[i], writes, zero);
}

template <Value What>
__global__ void write_to_shared(const int* in, int* out, int writes, int zero) {
  __shared__ int slots[kBlock];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  write_repeatedly<What>(&in[i], &slots[threadIdx.x], writes, zero);
  out[i] = slots[threadIdx.x];
}

// ---- Dead code: shared memory ends with its block, so a write that nobody reads has no effect.

__global__ void do_nothing(int* /*out*/, int /*writes*/) {}

template <bool ReadBack>
__global__ void fill_shared(int* out, int writes) {
  __shared__ int tile[32][kBlock];
  for (int k = 0; k < writes; ++k) tile[k % 32][threadIdx.x] = k;
  if (ReadBack) out[blockIdx.x * blockDim.x + threadIdx.x] = tile[threadIdx.x % 32][threadIdx.x];
}

// ---- Bank conflicts: word w is in bank w % 32, and a bank takes one word at a time. ----

// A warp's lanes write words that are Stride apart; with Stride = 0, the same value to one word.
// `volatile` keeps every write.
template <int Stride>
__global__ void write_with_stride(const int* in, int* out, int writes) {
  __shared__ int words[kBlock / 32][31 * Stride + 1];
  volatile int* mine = &words[threadIdx.x / 32][threadIdx.x % 32 * Stride];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int start = in[i / 32];
#pragma unroll 8
  for (int k = 0; k < writes; ++k) *mine = start + k;
  __syncwarp();
  out[i] = *mine;
}

// ---- The clock inside a kernel. ----

enum Stop { kBeforeWrites, kAfterWrites, kAfterFence };

// Counts up in shared memory, then writes `results` values per thread. A thread does not wait for
// its global writes to land unless a fence makes it.
template <Stop When>
__global__ void count_then_write(const int* in, int* out, int* cycles, int steps, int results) {
  __shared__ int counters[kBlock];
  volatile int* counter = &counters[threadIdx.x];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;

  const long long start = clock64();
  *counter = in[i];
  for (int k = 0; k < steps; ++k) *counter = *counter + 1;
  const int count = *counter;
  long long stop = clock64();

  for (int r = 0; r < results; ++r) out[r * gridDim.x * blockDim.x + i] = count + r;
  if (When == kAfterFence) __threadfence();
  if (When != kBeforeWrites) stop = clock64();

  if (i % 32 == 0) cycles[i / 32] = static_cast<int>(stop - start);
}

// ---- Latency: one thread follows a linked list, so each load waits for the one before. ----

template <class Load>
__device__ void follow(Load next_of, int* end, long long* cycles, int hops) {
  const long long start = clock64();
  int at = 0;
  for (int hop = 0; hop < hops; ++hop) at = next_of(at);
  *end = at;
  *cycles = clock64() - start;
}

// A block of as many threads as the list has links.
__global__ void follow_in_shared(const int* next, int* end, long long* cycles, int hops) {
  __shared__ int staged[1024];
  staged[threadIdx.x] = next[threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) follow([&](int at) { return staged[at]; }, end, cycles, hops);
}

__global__ void follow_through_l1(const int* next, int* end, long long* cycles, int hops) {
  follow([=](int at) { return next[at]; }, end, cycles, hops);
}

__global__ void follow_past_l1(const int* next, int* end, long long* cycles, int hops) {
  follow([=](int at) { return __ldcg(&next[at]); }, end, cycles, hops);
}
