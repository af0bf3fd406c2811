// What an atomic costs beside the plain access that it replaces. Run by configs/atomics.yaml.

// Repeats the first `period` elements to the end of `data`. Makes inputs; it is never timed.
__global__ void repeat_start(float* data, int period, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= period && i < n) data[i] = data[i % period];
}

// ---- Shared or global: each thread adds to a slot that no other thread touches. ----

template <class T>
__global__ void add_in_global(T* slots, T value, int adds) {
  T* mine = &slots[blockIdx.x * blockDim.x + threadIdx.x];
  for (int k = 0; k < adds; ++k) atomicAdd(mine, value);
}

// Shared memory has an integer adder but none for floats: with T = float, each atomicAdd is a loop
// of load, add and compare-and-swap.
template <class T>
__global__ void add_in_shared(T* slots, T value, int adds) {
  __shared__ T staged[1024];
  T* mine = &slots[blockIdx.x * blockDim.x + threadIdx.x];
  staged[threadIdx.x] = *mine;
  for (int k = 0; k < adds; ++k) atomicAdd(&staged[threadIdx.x], value);
  *mine = staged[threadIdx.x];
}

// ---- Three ways to write a result back. ----

struct Store {
  static __device__ void write(float* to, float value) { *to = value; }
};

// Its result is unused, so the thread does not wait: the addition happens in the L2 cache.
struct AtomicAdd {
  static __device__ void write(float* to, float value) { atomicAdd(to, value); }
};

// Right only while nothing else writes the same address.
struct ReadAddWrite {
  static __device__ void write(float* to, float value) { *to += value; }
};

template <class How>
__global__ void write_back(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) How::write(&out[i], in[i]);
}

// Each multiply-add needs the one before, and rounding forbids the compiler to combine them.
template <class How>
__global__ void compute_then_write(const float* in, float* out, int n, int multiply_adds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = in[i];
#pragma unroll 16
  for (int k = 0; k < multiply_adds; ++k) x = fmaf(x, 0.9999f, 0.0002f);
  How::write(&out[i], x);
}

// ---- Two writers: out[i] gets in[i] from one block and in[n + i] from another. ----

// Neighbouring blocks run at the same time, so the second writer finds the address in L2.
template <class How>
__global__ void same_wave(const float* in, float* out, int n) {
  const int writer = blockIdx.x % 2;
  const int i = blockIdx.x / 2 * blockDim.x + threadIdx.x;
  if (i < n) How::write(&out[i], in[writer * n + i]);
}

// The writers are half a grid apart, so the address has left L2 before the second arrives.
template <class How>
__global__ void later_wave(const float* in, float* out, int n) {
  const int half = gridDim.x / 2;
  const int writer = static_cast<int>(blockIdx.x) >= half;
  const int i = (blockIdx.x - writer * half) * blockDim.x + threadIdx.x;
  if (i < n) How::write(&out[i], in[writer * n + i]);
}

// ---- Lanes: n atomics in all, `lanes` of them in each warp instruction. ----

// Neighbouring lanes are `stride` elements apart, and `slots` is a power of two. The stride is an
// argument so that the compiler cannot merge a warp's atomics to one address into one.
__global__ void add_by_lanes(float* out, unsigned slots, unsigned n, unsigned lanes,
                             unsigned stride) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned warp = thread / 32;
  const unsigned lane = thread % 32;
  const unsigned warps = gridDim.x * blockDim.x / 32;
  if (lane >= lanes) return;
  for (unsigned k = warp * lanes + lane; k < n; k += warps * lanes) {
    atomicAdd(&out[k * stride & (slots - 1)], 1.0f);
  }
}

// ---- Throughput: n coalesced accesses that go round the first `span` elements (a power of two).

// __ldcg goes past L1, as stores and atomics do. Counting the steps first lets the compiler issue
// 16 loads before it waits for one; with a test of k < n between them, this would measure latency.
__global__ void stream_loads(const float* data, float* sums, int span, int n) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int threads = gridDim.x * blockDim.x;
  const int steps = (n - thread + threads - 1) / threads;
  float sum = 0;
#pragma unroll 16
  for (int step = 0; step < steps; ++step) {
    sum += __ldcg(&data[(thread + step * threads) & (span - 1)]);
  }
  sums[thread] = sum;
}

template <class How>
__global__ void stream_writes(float* data, int span, int n) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int threads = gridDim.x * blockDim.x;
  const int steps = (n - thread + threads - 1) / threads;
#pragma unroll 16
  for (int step = 0; step < steps; ++step) {
    How::write(&data[(thread + step * threads) & (span - 1)], 1.0f);
  }
}

// ---- Latency: one thread follows a linked list, so each access waits for the one before. ----

__global__ void chain_of_loads(const int* next, int* end, int hops) {
  int at = 0;
  for (int hop = 0; hop < hops; ++hop) at = __ldcg(&next[at]);
  *end = at;
}

// `zero` is an argument because the compiler may turn the addition of a literal 0 into a load.
__global__ void chain_of_atomics(int* next, int* end, int hops, int zero) {
  int at = 0;
  for (int hop = 0; hop < hops; ++hop) at = atomicAdd(&next[at], zero);
  *end = at;
}
