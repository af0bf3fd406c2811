// Filters an image with a square of weights in constant memory. Pixels outside it count as zero.
// nvcc -O3 convolution.cu -o convolution
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef RADIUS
#define RADIUS 2
#endif
#define SPAN (2 * RADIUS + 1)
#define TILE 16

__constant__ float c_weights[SPAN * SPAN];

struct Image {
  float* pixels;
  int width;
  int height;
};

__host__ __device__ inline float pixel_at(Image image, int x, int y) {
  bool inside = x >= 0 && x < image.width && y >= 0 && y < image.height;
  return inside ? image.pixels[y * image.width + x] : 0.0f;
}

extern "C" __global__ void convolve_direct(Image in, Image out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out.width || y >= out.height) return;
  float sum = 0.0f;
  for (int j = 0; j < SPAN; j++)
    for (int i = 0; i < SPAN; i++)
      sum += c_weights[j * SPAN + i] * pixel_at(in, x + i - RADIUS, y + j - RADIUS);
  out.pixels[y * out.width + x] = sum;
}

extern "C" __global__ void __launch_bounds__(TILE* TILE) convolve_tiled(Image in, Image out) {
  __shared__ float tile[TILE + 2 * RADIUS][TILE + 2 * RADIUS];
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int j = threadIdx.y; j < TILE + 2 * RADIUS; j += TILE)
    for (int i = threadIdx.x; i < TILE + 2 * RADIUS; i += TILE)
      tile[j][i] = pixel_at(in, left + i - RADIUS, top + j - RADIUS);
  __syncthreads();

  int x = left + threadIdx.x, y = top + threadIdx.y;
  if (x >= out.width || y >= out.height) return;
  float sum = 0.0f;
  for (int j = 0; j < SPAN; j++)
    for (int i = 0; i < SPAN; i++)
      sum += c_weights[j * SPAN + i] * tile[threadIdx.y + j][threadIdx.x + i];
  out.pixels[y * out.width + x] = sum;
}

void convolve_cpu(Image in, Image out, const float* weights) {
  for (int y = 0; y < out.height; y++)
    for (int x = 0; x < out.width; x++) {
      float sum = 0.0f;
      for (int j = 0; j < SPAN; j++)
        for (int i = 0; i < SPAN; i++)
          sum += weights[j * SPAN + i] * pixel_at(in, x + i - RADIUS, y + j - RADIUS);
      out.pixels[y * out.width + x] = sum;
    }
}

int main(void) {
  const int width = 1920, height = 1080;
  const size_t bytes = width * height * sizeof(float);
  float weights[SPAN * SPAN];
  for (int i = 0; i < SPAN * SPAN; i++) weights[i] = 1.0f / (SPAN * SPAN);
  cudaMemcpyToSymbol(c_weights, weights, sizeof(weights));

  Image in = {NULL, width, height}, out = in, expected = in;
  cudaMallocManaged(&in.pixels, bytes);
  cudaMallocManaged(&out.pixels, bytes);
  expected.pixels = (float*)malloc(bytes);
  for (int i = 0; i < width * height; i++) in.pixels[i] = rand() % 256;

  dim3 block(TILE, TILE), grid((width + TILE - 1) / TILE, (height + TILE - 1) / TILE);
  convolve_tiled<<<grid, block>>>(in, out);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  convolve_cpu(in, expected, weights);
  int errors = 0;
  for (int i = 0; i < width * height; i++)
    errors += fabsf(out.pixels[i] - expected.pixels[i]) > 1e-3f;
  printf("%d errors\n", errors);
  return errors != 0;
}
