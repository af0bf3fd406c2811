// Adding up an array, and who should write the answer. Run by configs/redundant-writes.yaml.
// Block sizes are multiples of 32.

// The sum of x over a whole warp. Only lane 0 gets it.
template <class T>
__device__ T warp_sum(T x) {
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_down_sync(~0u, x, distance);
  return x;
}

// The sum of x over the block. Only thread 0 gets it.
template <class T>
__device__ T block_sum(T x) {
  __shared__ T of_warp[32];
  x = warp_sum(x);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = x;
  __syncthreads();
  if (threadIdx.x >= 32) return 0;
  return warp_sum(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0);
}

// ---- One sum per block: is `if (threadIdx.x == 0)` worth writing? ----

enum Writers { kThreadZero, kEveryThread };

template <Writers Zeroing, Writers Storing>
__global__ void sum_each_block(const float* in, float* sums, int n) {
  __shared__ float sum;
  if (Zeroing == kEveryThread || threadIdx.x == 0) sum = 0;
  __syncthreads();

  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float part = warp_sum(i < n ? in[i] : 0);
  if (threadIdx.x % 32 == 0) atomicAdd(&sum, part);
  __syncthreads();

  if (Storing == kEveryThread || threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// The right answer, from one thread per sum.
__global__ void sum_each_serially(const float* in, float* sums, int n, int per_sum) {
  const int s = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = s * per_sum;
  if (first >= n) return;
  float sum = 0;
  for (int i = first; i < min(first + per_sum, n); ++i) sum += in[i];
  sums[s] = sum;
}

// ---- One total. Each block adds its share to *total, which must be cleared first. ----

template <class T>
__global__ void clear_total(T* total) {
  *total = 0;
}

// With floats, the block's threads take turns in a compare-and-swap loop. With integers, the
// compiler sums each warp first and issues one atomic for it.
template <class T>
__global__ void sum_by_shared_atomics(const T* in, T* total, int n) {
  __shared__ T sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&sum, in[i]);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The block size is a power of two.
template <class T>
__global__ void sum_by_tree(const T* in, T* total, int n) {
  __shared__ T parts[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  parts[threadIdx.x] = i < n ? in[i] : 0;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, parts[0]);
}

template <class T>
__global__ void sum_by_shuffles(const T* in, T* total, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const T sum = block_sum(i < n ? in[i] : 0);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The kernels above wait on memory: a thread has 4 bytes in flight, then stops to reduce. Here it
// has Loads * 16, which is enough to keep DRAM busy. Launch ceil(n / (4 * Loads)) threads; `in` is
// aligned to 16 bytes. Blocks finish in any order, so unlike CUB's, the rounding may vary by run.
template <int Loads>
__global__ void sum_tuned(const float* in, float* total, int n) {
  const float4* quads = reinterpret_cast<const float4*>(in);
  const int first = blockIdx.x * blockDim.x * Loads + threadIdx.x;

  float4 loaded[Loads];
#pragma unroll
  for (int k = 0; k < Loads; ++k) {
    const int q = first + k * blockDim.x;
    loaded[k] = q < n / 4 ? quads[q] : make_float4(0, 0, 0, 0);
  }

  float sum = first < n % 4 ? in[n - 1 - first] : 0;  // the elements after the last whole quad
#pragma unroll
  for (const float4& quad : loaded) sum += (quad.x + quad.y) + (quad.z + quad.w);

  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}
