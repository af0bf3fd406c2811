#pragma once

// The ceiling for a kernel that reads and writes each element once. Launch ceil(n / 4) threads;
// both arrays are aligned to 16 bytes.
__global__ void copy_by_float4(const float* in, float* out, int n) {
  const int q = blockIdx.x * blockDim.x + threadIdx.x;
  if (q < n / 4) reinterpret_cast<float4*>(out)[q] = reinterpret_cast<const float4*>(in)[q];
  if (q < n % 4) out[n - 1 - q] = in[n - 1 - q];  // the elements after the last whole quad
}
