// A program of 1,000 launches, of ten kernels, for timing what recording it adds.
template <int Kind>
__global__ void step(const float* x, float* y, int turn) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] + Kind * turn + i;
}

template <int... Kinds>
void launch_each(const float* x, float* y, int turn) {
  (step<Kinds><<<4096, 256>>>(x, y, turn), ...);
}

int main() {
  float *x, *y;
  cudaMalloc(&x, 4 << 20);
  cudaMalloc(&y, 4 << 20);
  for (int turn = 1; turn <= 100; ++turn) launch_each<0, 1, 2, 3, 4, 5, 6, 7, 8, 9>(x, y, turn);
  return cudaDeviceSynchronize();
}
