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

// Within device memory, cudaMemset and cudaMemcpy do not wait, yet CUDA refuses to capture them. So
// the command line renames them to these, which enqueue the same work.
extern "C" cudaError_t gpuexp_memset(void* gpuexp_to, int gpuexp_byte, size_t gpuexp_bytes) {
  return cudaMemsetAsync(gpuexp_to, gpuexp_byte, gpuexp_bytes, cudaStreamPerThread);
}
extern "C" cudaError_t gpuexp_memcpy(void* gpuexp_to, const void* gpuexp_from, size_t gpuexp_bytes,
                                     cudaMemcpyKind gpuexp_kind) {
  const cudaError_t gpuexp_error =
      cudaMemcpyAsync(gpuexp_to, gpuexp_from, gpuexp_bytes, gpuexp_kind, cudaStreamPerThread);
  if (gpuexp_error != cudaSuccess || gpuexp_kind == cudaMemcpyDeviceToDevice) return gpuexp_error;
  return cudaStreamSynchronize(cudaStreamPerThread);
}

// A captured graph goes on using the memory that the function has freed. So the linker sends calls
// of cudaFree here, and gpuexp releases the memory when its graphs are gone. A macro would also
// rename the cudaFree that CUDA's headers define for kernels.
namespace gpuexp {
struct Freed {
  void* gpuexp_memory;
  Freed* gpuexp_next;
};
static Freed* gpuexp_freed = nullptr;
}  // namespace gpuexp

extern "C" cudaError_t __wrap_cudaFree(void* gpuexp_memory) {
  gpuexp::gpuexp_freed = new gpuexp::Freed{gpuexp_memory, gpuexp::gpuexp_freed};
  return cudaSuccess;
}

extern "C" cudaError_t __real_cudaFree(void*);
GPUEXP_EXPORT void gpuexp_release() {
  while (gpuexp::Freed* gpuexp_first = gpuexp::gpuexp_freed) {
    __real_cudaFree(gpuexp_first->gpuexp_memory);
    gpuexp::gpuexp_freed = gpuexp_first->gpuexp_next;
    delete gpuexp_first;
  }
  cudaGetLastError();  // a bad free is not the next call's fault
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
  // The file's functions share it, and one may have asked for TF32, say.
  cublasSetMathMode(gpuexp_handle, CUBLAS_DEFAULT_MATH);
  cublasSetPointerMode(gpuexp_handle, CUBLAS_POINTER_MODE_HOST);
  cublasSetAtomicsMode(gpuexp_handle, CUBLAS_ATOMICS_NOT_ALLOWED);
  cublasSetStream(gpuexp_handle, cudaStreamPerThread);
  return gpuexp_handle;
}
}  // namespace gpuexp

#endif
