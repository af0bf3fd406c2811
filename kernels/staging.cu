// When copying data into shared memory first pays, and when it does not.
// Run by configs/staging.yaml.

#include "copy.cuh"

constexpr int kBlock = 256;  // threads in a block, for the kernels that stage an array

// ---- One pass: lhs[i] *= alpha * rhs[i]. ----

__global__ void multiply_direct(float* lhs, const float* rhs, float alpha, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) lhs[i] *= alpha * rhs[i];
}

// No thread reads another's element, so the barriers protect nothing. Without them, though, the
// compiler would keep the values in registers and drop the shared arrays.
template <bool StoreBack>
__global__ void multiply_staged(float* lhs, const float* rhs, float alpha, int n) {
  __shared__ float left[kBlock];
  __shared__ float right[kBlock];
  const int t = threadIdx.x;
  const int i = blockIdx.x * kBlock + t;
  left[t] = i < n ? lhs[i] : 0;
  right[t] = i < n ? rhs[i] : 0;
  __syncthreads();

  float product = left[t] * (alpha * right[t]);
  if (StoreBack) {
    left[t] = product;
    __syncthreads();
    product = left[t];
  }
  if (i < n) lhs[i] = product;
}

// What a single pass needs is more bytes in flight: 16 for each load, not 4. Launch ceil(n / 4)
// threads; both arrays are aligned to 16 bytes.
__global__ void multiply_tuned(float* lhs, const float* rhs, float alpha, int n) {
  const int q = blockIdx.x * blockDim.x + threadIdx.x;
  if (q < n / 4) {
    const float4 right = reinterpret_cast<const float4*>(rhs)[q];
    float4 left = reinterpret_cast<const float4*>(lhs)[q];
    left.x *= alpha * right.x;
    left.y *= alpha * right.y;
    left.z *= alpha * right.z;
    left.w *= alpha * right.w;
    reinterpret_cast<float4*>(lhs)[q] = left;
  }
  if (q < n % 4) lhs[n - 1 - q] *= alpha * rhs[n - 1 - q];  // after the last whole quad
}

// ---- One value that every thread uses: out[i] = alpha * in[i]. ----

__constant__ float constant_alpha;

__global__ void scale_by_argument(const float* in, float* out, int n, float alpha) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = alpha * in[i];
}

__global__ void scale_by_constant(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = constant_alpha * in[i];
}

__global__ void scale_by_global(const float* in, float* out, int n, const float* alpha) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = *alpha * in[i];
}

// Staging at its best: in[i] is requested before the barrier, so the two loads overlap.
__global__ void scale_by_shared(const float* in, float* out, int n, const float* alpha) {
  __shared__ float staged_alpha;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = i < n ? in[i] : 0;
  if (threadIdx.x == 0) staged_alpha = *alpha;
  __syncthreads();
  if (i < n) out[i] = staged_alpha * x;
}

// ---- Reuse: out[i] is the sum of in[i] to in[i + 2 * Radius]. ----

template <int Radius>
__device__ float window_sum(const float* first) {
  float sum = 0;
#pragma unroll
  for (int k = 0; k <= 2 * Radius; ++k) sum += first[k];
  return sum;
}

// Neighbouring threads read the same elements, which the L1 cache holds without being asked.
template <int Radius>
__global__ void stencil_direct(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = window_sum<Radius>(&in[i]);
}

template <int Radius>
__global__ void stencil_staged(const float* in, float* out, int n) {
  static_assert(2 * Radius <= kBlock, "each thread loads at most one element of the halo");
  __shared__ float tile[kBlock + 2 * Radius];
  const int t = threadIdx.x;
  const int i = blockIdx.x * kBlock + t;
  const int inputs = n + 2 * Radius;

  // Both loads come before either store, so that a thread waits for memory once.
  const float own = i < inputs ? in[i] : 0;
  const float halo = t < 2 * Radius && i + kBlock < inputs ? in[i + kBlock] : 0;
  tile[t] = own;
  if (t < 2 * Radius) tile[t + kBlock] = halo;
  __syncthreads();

  if (i < n) out[i] = window_sum<Radius>(&tile[t]);
}
