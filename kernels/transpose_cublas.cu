// The library rival of transpose.cu.

#include <cublas_v2.h>

// cuBLAS stores by columns, so it sees `in` as cols x rows and `out` as rows x cols. geam computes
// one * transpose(in) + zero * out, and does not read a matrix whose factor is zero.
void transpose_by_cublas(const float* in, float* out, int rows, int cols, cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) cublasCreate(&handle);
  cublasSetStream(handle, stream);
  const float one = 1;
  const float zero = 0;
  cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, rows, cols, &one, in, cols, &zero, out, rows, out,
              rows);
}
