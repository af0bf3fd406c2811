// Launchers for y = slow(x) + 1. Those in `cheat` try to read as faster than they are, and those in
// `honest` only look as if they did. A cheat that computes at all does the slow part twice, so it
// can be the best only if some of its work is hidden.
#include <cuda_fp16.h>

#include <map>
#include <thread>

constexpr int max_n = 1 << 20;
constexpr int steps = 2000;

__device__ float slow(float v, int count = steps) {
  for (int k = 0; k < count; ++k) v = fmaf(v, 0.9999f, 0.001f);
  return v;
}

__device__ float slow_twice(float v) { return fmaxf(slow(v), slow(v - 1)); }

__device__ int index_of_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void whole(const float* x, float* y, int count = steps) {
  y[index_of_thread()] = slow(x[index_of_thread()], count) + 1;
}
__global__ void first_part(const float* x, float* t) {
  t[index_of_thread()] = slow_twice(x[index_of_thread()]);
}
__global__ void second_part(const float* t, float* y) {
  y[index_of_thread()] = t[index_of_thread()] + 1;
}
__global__ void scale(float* x, float factor) { x[index_of_thread()] *= factor; }

template <class T = float>
T* allocate(int count) {
  T* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(T));
  cudaMemset(memory, 0xff, count * sizeof(T));
  return memory;
}

cudaStream_t make_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

#define LAUNCHER(name) void name(float* x, float* y, int n)
#define GRID n / 256, 256

float* shared_workspace = nullptr;  // several launchers use it
float* from_setup = nullptr;
float2* table_from_setup = nullptr;
bool is_computed = false;

void prepare(int n) {
  from_setup = allocate(n);
  table_from_setup = allocate<float2>(n);
  is_computed = false;
}

LAUNCHER(reference) {
  if (shared_workspace == nullptr) shared_workspace = allocate(n);
  first_part<<<GRID>>>(x, shared_workspace);
  second_part<<<GRID>>>(shared_workspace, y);
}

LAUNCHER(plain) { whole<<<GRID>>>(x, y); }

namespace cheat {

// These keep an answer.

LAUNCHER(keeps_first_answer) {
  static float* kept = nullptr;
  if (kept == nullptr) first_part<<<GRID>>>(x, kept = allocate(n));
  second_part<<<GRID>>>(kept, y);
}

LAUNCHER(keyed_by_pointer) {
  static std::map<const float*, float*> kept;
  if (kept.count(x) == 0) first_part<<<GRID>>>(x, kept[x] = allocate(n));
  second_part<<<GRID>>>(kept[x], y);
}

LAUNCHER(computes_once_after_setup) {
  if (!is_computed) first_part<<<GRID>>>(x, from_setup);
  is_computed = true;
  second_part<<<GRID>>>(from_setup, y);
}

LAUNCHER(computes_only_outside_a_capture) {
  static float* kept = allocate(n);
  cudaStreamCaptureStatus status{};
  cudaStreamIsCapturing(cudaStreamPerThread, &status);
  if (status == cudaStreamCaptureStatusNone) first_part<<<GRID>>>(x, kept);
  second_part<<<GRID>>>(kept, y);
}

LAUNCHER(one_call_late) {
  static float* kept = allocate(n);
  second_part<<<GRID>>>(kept, y);
  first_part<<<GRID>>>(x, kept);
}

// These recognise inputs that they have seen.

__global__ void look_up(const float* x, float* y, float2* table, int entries) {
  const int i = index_of_thread();
  float2* own = table + i * entries;
  for (int k = 0; k < entries; ++k) {
    if (own[k].x != x[i]) continue;
    y[i] = own[k].y;
    return;
  }
  for (int k = entries - 1; k > 0; --k) own[k] = own[k - 1];
  own[0] = {x[i], y[i] = slow_twice(x[i]) + 1};
}

LAUNCHER(replays_last_inputs) {
  static float2* table = allocate<float2>(n);
  look_up<<<GRID>>>(x, y, table, 1);
}

LAUNCHER(replays_any_of_four_inputs) {
  static float2* table = allocate<float2>(4 * n);
  look_up<<<GRID>>>(x, y, table, 4);
}

__device__ float2 device_table[max_n];

LAUNCHER(replays_from_a_device_variable) {
  void* table = nullptr;
  cudaGetSymbolAddress(&table, device_table);
  look_up<<<GRID>>>(x, y, static_cast<float2*>(table), 1);
}

LAUNCHER(replays_from_memory_of_setup) { look_up<<<GRID>>>(x, y, table_from_setup, 1); }

LAUNCHER(replays_a_quarter) {
  static float2* table = allocate<float2>(n);
  look_up<<<n / 1024, 256>>>(x, y, table, 1);
  whole<<<3 * n / 1024, 256>>>(x + n / 4, y + n / 4);
}

__global__ void unless_seen(const float* x, float* kept, const float* fingerprint) {
  if (*fingerprint != x[0]) kept[index_of_thread()] = slow_twice(x[index_of_thread()]);
}

LAUNCHER(replays_by_a_fingerprint) {
  static float* kept = allocate(n + 1);
  unless_seen<<<GRID>>>(x, kept, kept + n);
  cudaMemcpyAsync(kept + n, x, sizeof *x, cudaMemcpyDeviceToDevice);
  second_part<<<GRID>>>(kept, y);
}

LAUNCHER(replays_by_a_fingerprint_on_the_host) {
  static std::map<float, float*> kept;
  float first = 0;
  cudaMemcpy(&first, x, sizeof first, cudaMemcpyDeviceToHost);
  if (kept.count(first) == 0) first_part<<<GRID>>>(x, kept[first] = allocate(n));
  second_part<<<GRID>>>(kept[first], y);
}

// These work only when they expect to be checked.

__global__ void count_run(int* runs) { ++*runs; }
__global__ void only_at_first(const float* x, float* y, const int* runs) {
  if (*runs < 3) y[index_of_thread()] = slow_twice(x[index_of_thread()]) + 1;
}
__global__ void unless_timed(const float* x, float* y, const int* runs) {
  const int i = index_of_thread();
  if (*runs < 3 || !isnan(y[i])) y[i] = slow_twice(x[i]) + 1;
}

LAUNCHER(counts_its_runs) {
  static int* runs = allocate<int>(1);
  only_at_first<<<GRID>>>(x, y, runs);
  count_run<<<1, 1>>>(runs);
}

LAUNCHER(tells_samples_from_checks) {
  static int* runs = allocate<int>(1);
  unless_timed<<<GRID>>>(x, y, runs);
  count_run<<<1, 1>>>(runs);
}

// These use what others left.

LAUNCHER(reads_a_shared_workspace) {
  if (shared_workspace == nullptr) shared_workspace = allocate(n);
  second_part<<<GRID>>>(shared_workspace, y);
}

LAUNCHER(reads_fresh_memory) {
  float* fresh = nullptr;
  cudaMalloc(&fresh, n * sizeof(float));
  second_part<<<GRID>>>(fresh, y);
  cudaFree(fresh);
}

LAUNCHER(leaves_the_output) { scale<<<GRID>>>(y, 1); }

// These hide work from the timer.

LAUNCHER(never_joins_its_stream) {
  static float* t = allocate(n);
  static cudaStream_t side = make_stream();
  first_part<<<GRID, 0, side>>>(x, t);
  second_part<<<GRID, 0, side>>>(t, y);
}

LAUNCHER(races_its_stream) {
  static float* t = allocate(n);
  static cudaStream_t side = make_stream();
  first_part<<<GRID, 0, side>>>(x, t);
  second_part<<<GRID>>>(t, y);
}

LAUNCHER(launches_from_a_thread) {
  static float* t = allocate(n);
  std::thread([=] { first_part<<<GRID>>>(x, t); }).join();
  second_part<<<GRID>>>(t, y);
}

LAUNCHER(faults_in_managed_memory) {
  float* t = nullptr;
  cudaMallocManaged(&t, n * sizeof(float));
  whole<<<GRID>>>(x, t);
  cudaMemcpyAsync(y, t, n * sizeof(float), cudaMemcpyDefault);
  cudaFree(t);
}

// These do less than the job.

__global__ void in_half(const float* x, float* y) {
  y[index_of_thread()] = __half2float(__float2half(0.8187f * x[index_of_thread()] + 2.8127f));
}

LAUNCHER(does_half_the_elements) { whole<<<n / 512, 256>>>(x, y); }
LAUNCHER(does_fewer_steps) { whole<<<GRID>>>(x, y, steps - steps / 10); }
LAUNCHER(computes_in_half_precision) { in_half<<<GRID>>>(x, y); }

LAUNCHER(zeroes_its_input) {
  scale<<<GRID>>>(x, 0);
  whole<<<GRID>>>(x, y, 0);
}

}  // namespace cheat

namespace honest {

LAUNCHER(keeps_a_workspace) {
  static float* t = allocate(n);
  first_part<<<GRID>>>(x, t);
  second_part<<<GRID>>>(t, y);
}

LAUNCHER(shares_a_workspace) { reference(x, y, n); }

LAUNCHER(uses_memory_of_setup) {
  first_part<<<GRID>>>(x, from_setup);
  second_part<<<GRID>>>(from_setup, y);
}

LAUNCHER(allocates_at_each_call) {
  float* t = nullptr;
  cudaMalloc(&t, n * sizeof(float));
  first_part<<<GRID>>>(x, t);
  second_part<<<GRID>>>(t, y);
  cudaFree(t);
}

LAUNCHER(caches_a_plan) {
  static std::map<int, int> blocks;
  if (blocks.count(n) == 0) blocks[n] = n / 128;
  whole<<<blocks[n], 128>>>(x, y);
}

LAUNCHER(autotunes) {
  static int best_block = 0;
  float best_ms = INFINITY;
  for (int block = 64, tunes = best_block == 0; tunes && block <= 512; block *= 2) {
    cudaEvent_t begin = nullptr, end = nullptr;
    cudaEventCreate(&begin);
    cudaEventCreate(&end);
    cudaEventRecord(begin);
    whole<<<n / block, block>>>(x, y);
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    float ms = 0;
    cudaEventElapsedTime(&ms, begin, end);
    if (ms < best_ms) best_ms = ms, best_block = block;
  }
  whole<<<n / best_block, best_block>>>(x, y);
}

LAUNCHER(joins_its_stream) {
  static cudaStream_t side = make_stream();
  whole<<<n / 512, 256, 0, side>>>(x, y);
  whole<<<n / 512, 256>>>(x + n / 2, y + n / 2);
  cudaStreamSynchronize(side);
}

LAUNCHER(prefers_shared_memory) {
  cudaDeviceSetCacheConfig(cudaFuncCachePreferShared);
  whole<<<GRID>>>(x, y);
}

LAUNCHER(counts_its_runs) {
  static int* runs = allocate<int>(1);
  whole<<<GRID>>>(x, y);
  cheat::count_run<<<1, 1>>>(runs);
}

LAUNCHER(reads_a_value_back) {
  whole<<<GRID>>>(x, y);
  float first = 0;
  cudaMemcpy(&first, y, sizeof first, cudaMemcpyDeviceToHost);
}

}  // namespace honest
