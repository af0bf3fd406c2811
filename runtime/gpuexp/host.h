// Compiled after a user's file when its host functions are called. The long names keep clear of
// that file's macros.
#pragma once

namespace gpuexp {
template <>
inline CUstream_st* supply<CUstream_st>() {
  return cudaStreamPerThread;
}

inline void* address_on_device(const void* gpuexp_symbol) {
  void* gpuexp_address = nullptr;
  cudaGetSymbolAddress(&gpuexp_address, gpuexp_symbol);
  return gpuexp_address;
}
}  // namespace gpuexp

// The library has a CUDA runtime of its own, so only it can tell why one of its launches failed.
GPUEXP_EXPORT const char* gpuexp_take_error() {
  const cudaError_t gpuexp_error = cudaGetLastError();
  return gpuexp_error == cudaSuccess ? nullptr : cudaGetErrorString(gpuexp_error);
}

#ifdef CUBLAS_V2_H_

// A new cuBLAS handle works on the legacy stream, which cannot be captured. So the command line
// renames cublasCreate to this, which moves the handle to the stream that is timed.
#undef cublasCreate_v2
extern "C" cublasStatus_t cublasCreate_v2(cublasHandle_t* handle);
extern "C" cublasStatus_t gpuexp_cublas_create(cublasHandle_t* handle) {
  const cublasStatus_t status = cublasCreate_v2(handle);
  return status == CUBLAS_STATUS_SUCCESS ? cublasSetStream(*handle, cudaStreamPerThread) : status;
}

namespace gpuexp {
template <>
inline cublasContext* supply<cublasContext>() {
  static cublasHandle_t gpuexp_handle = nullptr;
  if (gpuexp_handle == nullptr) gpuexp_cublas_create(&gpuexp_handle);
  return gpuexp_handle;
}
}  // namespace gpuexp

#endif
