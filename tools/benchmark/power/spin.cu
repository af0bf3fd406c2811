__global__ void spin(float* y, int steps) {
  float value = threadIdx.x;
  for (int k = 0; k < steps; ++k) value = value * 0.999f + 1;
  y[threadIdx.x] = threadIdx.x + (value < 0);
}
