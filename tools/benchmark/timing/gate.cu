// One warp takes the mean off one row. The launch has some spare warps, for an edit to give work
// to.
__global__ void centre(const float* in, float* out, float* spare, int rows, int cols) {
  const long row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (row >= rows) return;
  in += row * cols;
  out = row < rows ? out + row * cols : spare + (row - rows) * cols;
  float sum = 0;
  for (int c = threadIdx.x % 32; c < cols; c += 32) sum += in[c];
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0U, sum, d);
  for (int c = threadIdx.x % 32; c < cols; c += 32) out[c] = in[c] - sum / cols;
}
