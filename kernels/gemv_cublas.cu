// The library's product, for configs/gemv.yaml. It takes matrices by columns, so W is transposed.
#include <cublas_v2.h>
#include <cuda_bf16.h>

void gemv_cublas(cublasHandle_t handle, const __nv_bfloat16* w, const __nv_bfloat16* x,
                 __nv_bfloat16* y, int rows, int cols) {
  const float one = 1, zero = 0;
  cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, rows, 1, cols, &one, w, CUDA_R_16BF, cols, x,
               CUDA_R_16BF, cols, &zero, y, CUDA_R_16BF, rows, CUBLAS_COMPUTE_32F,
               CUBLAS_GEMM_DEFAULT);
}
