// Each kernel has one cost, and with Fixed it has the fix that a programmer would make. In those
// whose names start with `hidden`, something else takes the time, so the fix should gain nothing.
#define PAIR            \
  template <bool Fixed> \
  __global__ void

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int thread_count() { return gridDim.x * blockDim.x; }

__device__ float polynomial(float v, int steps) {
  for (int k = 0; k < steps; ++k) v = v * 0.5f + 0.25f;
  return v;
}

// Coalescing

PAIR swapped_axes(const float* x, float* y, int n) {
  const int along = blockIdx.x * blockDim.x + threadIdx.x;
  const int across = blockIdx.y * blockDim.y + threadIdx.y;
  const int at = Fixed ? across * n + along : along * n + across;
  y[at] = 2 * x[at] + 1;
}

PAIR row_sums(const float* x, float* y, int n) {
  const int row = thread_index();
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[Fixed ? k * 65536 + row : row * n + k];
  y[row] = sum;
}

PAIR chunk_for_each_thread(const float* x, float* y, int n) {
  const int first = blockIdx.x * blockDim.x * n;
  for (int k = 0; k < n; ++k) {
    const int at = first + (Fixed ? k * blockDim.x + threadIdx.x : threadIdx.x * n + k);
    y[at] = x[at] + 1;
  }
}

PAIR one_of_six_fields(const float* x, float* y, int /*n*/) {
  const int i = thread_index();
  const float mass = x[Fixed ? i : 6 * i + 4];
  y[i] = 9.81f * mass;
}

PAIR strided_store(const float* x, float* y, int n) {
  const int i = thread_index();
  const float value = x[i];
  y[Fixed ? i : n * i] = value;
}

PAIR matrix_product(const float* x, float* y, int n) {
  const int along = blockIdx.x * blockDim.x + threadIdx.x;
  const int across = blockIdx.y * blockDim.y + threadIdx.y;
  const int row = Fixed ? across : along, column = Fixed ? along : across;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[row * n + k] * x[(n + k) * n + column];
  y[row * n + column] = sum;
}

PAIR hidden_three_fields(const float* __restrict__ x, float* __restrict__ y, int /*n*/) {
  const int i = thread_index();
  float sum = 0;
  for (int k = 0; k < 3; ++k) sum += x[Fixed ? k * thread_count() + i : 3 * i + k];
  y[i] = sum;
}

PAIR hidden_unaligned(const float* x, float* y, int /*n*/) {
  const int i = thread_index();
  const float value = x[Fixed ? i : i + 3];
  y[i] = value;
}

PAIR hidden_stride(const float* x, float* y, int n) {
  const int i = thread_index();
  const float value = x[Fixed ? i : 4 * i];
  y[i] = polynomial(value, n);
}

// Bank conflicts

PAIR column_of_a_tile(const float* x, float* y, int n) {
  __shared__ float tile[32][Fixed ? 33 : 32];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int k = threadIdx.y; k < 32; k += blockDim.y)
    tile[threadIdx.x][k] = x[(top + k) * n + left + threadIdx.x];
  __syncthreads();
  for (int k = threadIdx.y; k < 32; k += blockDim.y)
    y[(left + k) * n + top + threadIdx.x] = tile[k][threadIdx.x];
}

PAIR table_for_each_thread(const float* x, float* y, int n) {
  __shared__ float tables[256][Fixed ? 9 : 8];
  for (int k = threadIdx.x; k < sizeof tables / sizeof(float); k += 256) (&tables[0][0])[k] = x[k];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += tables[threadIdx.x][k * n / 64 % 8];
  y[thread_index()] = sum;
}

PAIR product_with_a_transpose(const float* x, float* y, int n) {
  __shared__ float a[32][32], b[32][Fixed ? 33 : 32];
  float sum = 0;
  for (int step = 0; step < n; step += 32) {
    a[threadIdx.y][threadIdx.x] = x[(blockIdx.y * 32 + threadIdx.y) * n + step + threadIdx.x];
    b[threadIdx.y][threadIdx.x] = x[(blockIdx.x * 32 + threadIdx.y) * n + step + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += a[threadIdx.y][k] * b[threadIdx.x][k];
    __syncthreads();
  }
  y[(blockIdx.y * 32 + threadIdx.y) * n + blockIdx.x * 32 + threadIdx.x] = sum;
}

PAIR hidden_two_way_conflict(const float* x, float* y, int /*n*/) {
  __shared__ float2 staged[512];
  const float2 pair = reinterpret_cast<const float2*>(x)[thread_index()];
  staged[Fixed ? threadIdx.x : 2 * threadIdx.x] = pair;
  __syncthreads();
  reinterpret_cast<float2*>(y)[thread_index()] = staged[(threadIdx.x ^ 32) * (Fixed ? 1 : 2)];
}

PAIR hidden_conflict_once(const float* x, float* y, int n) {
  __shared__ float tile[32][Fixed ? 33 : 32];
  tile[threadIdx.x % 32][threadIdx.x / 32] = x[thread_index()];
  __syncthreads();
  y[thread_index()] = polynomial(tile[threadIdx.x / 32][threadIdx.x % 8], n);
}

// Atomics

PAIR needless_atomic(const float* x, float* y, int /*n*/) {
  const float value = x[thread_index()];
  Fixed ? y[thread_index()] = value : atomicAdd(&y[thread_index()], value);
}

PAIR needless_shared_atomic(const float* x, float* y, int n) {
  __shared__ float bins[4][256];
  for (auto& bin : bins) bin[threadIdx.x] = 0;
  const float value = x[thread_index()];
  for (int k = 0; k < n; ++k) {
    float* own = &bins[k * n / 32 % 4][threadIdx.x];
    Fixed ? * own += value : atomicAdd(own, value);
  }
  y[thread_index()] = bins[n % 4][threadIdx.x];
}

template <bool Fixed, int Lanes>
__device__ void add_from(float* total, float value) {
  for (int apart = Lanes / 2; Fixed && apart > 0; apart /= 2)
    value += __shfl_xor_sync(~0U, value, apart);
  if (!Fixed || threadIdx.x % Lanes == 0) atomicAdd(total, value);
}

PAIR one_total(const float* x, float* y, int /*n*/) { add_from<Fixed, 32>(y, x[thread_index()]); }

PAIR total_of_each_row(const float* x, float* y, int n) {
  add_from<Fixed, 32>(&y[thread_index() / n], x[thread_index()]);
}

PAIR shared_total(const float* x, float* y, int /*n*/) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  add_from<Fixed, 32>(&total, x[thread_index()]);
  __syncthreads();
  if (threadIdx.x == 0) y[blockIdx.x] = total;
}

PAIR hidden_write_back(const float* x, float* y, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[k * thread_count() + thread_index()];
  Fixed ? y[thread_index()] = sum : atomicAdd(&y[thread_index()], sum);
}

// Repeated writes and barriers

PAIR all_set_a_flag(const float* x, float* y, int /*n*/) {
  const float first = x[blockIdx.x];
  if (!Fixed || threadIdx.x == 0) y[0] = first;
}

PAIR hidden_all_write(const float* x, float* y, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[k * thread_count() + thread_index()];
  const int positive = __syncthreads_count(sum > 0);
  if (!Fixed || threadIdx.x == 0) y[blockIdx.x] = positive;
}

PAIR barrier_in_a_loop(const float* x, float* y, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += x[k * thread_count() + thread_index()];
    if (!Fixed) __syncthreads();
  }
  y[thread_index()] = sum;
}

PAIR hidden_barrier(const float* x, float* y, int n) {
  const float value = x[thread_index()];
  if (!Fixed) __syncthreads();
  y[thread_index()] = polynomial(value, n);
}

// Arithmetic and constants

PAIR exact_division(const float* x, float* y, int n) {
  const float value = x[thread_index()];
  float sum = 0;
  for (int k = 1; k <= n; ++k) sum += Fixed ? __fdividef(k, value + k) : k / (value + k);
  y[thread_index()] = sum;
}

PAIR exact_sine(const float* x, float* y, int n) {
  const float value = x[thread_index()];
  float sum = 0;
  for (int k = 1; k <= n; ++k) sum += Fixed ? __sinf(k * value) : sinf(k * value);
  y[thread_index()] = sum;
}

PAIR hidden_exponential(const float* x, float* y, int /*n*/) {
  const float4 v = reinterpret_cast<const float4*>(x)[thread_index()];
  y[thread_index()] = v.y + v.z + v.w + (Fixed ? __expf(v.x) : expf(v.x));
}

PAIR double_literals(const float* x, float* y, int n) {
  float value = x[thread_index()];
  for (int k = 0; k < n; ++k) value = Fixed ? 0.3f * value + 0.7f : float(0.3 * value + 0.7);
  y[thread_index()] = value;
}

PAIR hidden_double(const float* x, float* y, int /*n*/) {
  const float4 v = reinterpret_cast<const float4*>(x)[thread_index()];
  y[thread_index()] = Fixed ? 0.1f * (v.x + v.y + v.z + v.w) : float(0.1 * (v.x + v.y + v.z + v.w));
}

PAIR divisor_in_an_argument(const float* x, float* y, int n) {
  unsigned digits = 0;
  for (unsigned k = 0, seed = 1e9f * x[thread_index()]; k < 32; ++k)
    digits += (seed + digits) % (Fixed ? 10 : n);
  y[thread_index()] = digits;
}

__constant__ float weights[2048] = {1};
PAIR constant_for_each_lane(const float* x, float* y, int n) {
  const int first = Fixed ? blockIdx.x % 32 : threadIdx.x % 32;
  float value = x[thread_index()];
  for (int k = 0; k < n; ++k) value = value * weights[first + k] + 1;
  y[thread_index()] = value;
}

// Remedies

PAIR sum_in_memory(const float* x, float* y, int n) {
  float sum = y[thread_index()];
  float& total = Fixed ? sum : y[thread_index()];
  for (int k = 0; k < n; ++k) total += x[k * thread_count() + thread_index()];
  if (Fixed) y[thread_index()] = sum;
}
