// Kernels from 2 µs to 1 ms. As a program, this times each in a long plain loop, captured in one
// graph; loop.yaml has the same launches for `cache: loop`.
#include <algorithm>
#include <cstdio>
#include <functional>

template <int Unroll>
__global__ void chain(const float* in, float* out, int) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float a = in[i], b = a + 1, c = a + 2, d = a + 3;
#pragma unroll Unroll
  for (int k = 0; k < 512; ++k) {
    a = a * 0.999f + 0.25f, b = b * 0.998f + 0.5f, c = c * 0.997f + 0.125f, d = d * 0.996f + 0.75f;
  }
  out[i] = a + b + c + d;
}

__global__ void twice(const float* in, float* out, int) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i];
}

__global__ void add_to(const float* in, float* out, int) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] += in[i];
}

__global__ void blur(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += in[(i + 1000 * k) & (n - 1)];
  out[i] = sum;
}

__global__ void fill(float* data) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = (i * 2654435761U >> 8) * 0x1p-24f;
}

void time_in_loop(const char* name, void (*kernel)(const float*, float*, int), int n) {
  const int runs = n < 1 << 24 ? 1000 : 100;
  float *in, *out, ms[5];
  cudaMalloc(&in, 4L * n), cudaMalloc(&out, 4L * n);
  fill<<<n / 128, 128>>>(in), fill<<<n / 128, 128>>>(out);
  cudaStream_t stream;
  cudaEvent_t begin, end;
  cudaGraph_t graph;
  cudaGraphExec_t loop;
  cudaStreamCreate(&stream), cudaEventCreate(&begin), cudaEventCreate(&end);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int run = 0; run < runs; ++run) kernel<<<n / 128, 128, 0, stream>>>(in, out, n);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&loop, graph);
  for (float& time : ms) {
    cudaEventRecord(begin, stream), cudaGraphLaunch(loop, stream), cudaEventRecord(end, stream);
    cudaEventSynchronize(end), cudaEventElapsedTime(&time, begin, end);
  }
  std::sort(ms, ms + 5);
  std::printf("%s %d %f\n", name, n, 1e3 * ms[2] / runs);
  cudaFree(in), cudaFree(out);
}

int main() {
  time_in_loop("chain<4>", chain<4>, 132 * 128);
  time_in_loop("chain<16>", chain<16>, 132 * 128);
  time_in_loop("chain<512>", chain<512>, 132 * 128);
  time_in_loop("chain<16>", chain<16>, 7 << 21);
  for (int n : {1 << 20, 1 << 23, 1 << 26}) time_in_loop("twice", twice, n);
  for (int n : {1 << 19, 1 << 22, 1 << 26}) time_in_loop("add_to", add_to, n);
  for (int n : {1 << 21, 1 << 25}) time_in_loop("blur", blur, n);
  return cudaGetLastError() != cudaSuccess;
}
