// Compiled after a user's file when its host functions are called. The long names keep clear of
// that file's macros.
#pragma once

#include "observer.h"

namespace gpuexp {
template <>
inline CUstream_st* supply<CUstream_st>() {
  static cudaStream_t gpuexp_stream = nullptr;
  if (gpuexp_stream == nullptr) cudaStreamCreate(&gpuexp_stream);
  return gpuexp_stream;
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

// The linker sends the file's calls of these functions here. A macro would also rename those that
// CUDA's headers define for kernels.
#define GPUEXP_WRAP(gpuexp_name, ...)                       \
  extern "C" cudaError_t __real_##gpuexp_name(__VA_ARGS__); \
  extern "C" cudaError_t __wrap_##gpuexp_name(__VA_ARGS__)

GPUEXP_WRAP(cudaMalloc, void** gpuexp_memory, size_t gpuexp_bytes) {
  const cudaError_t gpuexp_error = __real_cudaMalloc(gpuexp_memory, gpuexp_bytes);
  if (gpuexp_error == cudaSuccess)
    gpuexp_observer()->gpuexp_allocated(*gpuexp_memory, gpuexp_bytes);
  return gpuexp_error;
}
GPUEXP_WRAP(cudaFree, void* gpuexp_memory) {
  gpuexp_observer()->gpuexp_free(gpuexp_memory);
  return cudaSuccess;
}

// `setup` runs in each variant's copy of the library, and must make the same numbers in all. So the
// usual sources of entropy give way to rand(), which gpuexp seeds.
extern "C" void __real_srand(unsigned);
extern "C" void __wrap_srand(unsigned gpuexp_seed) {
  const bool gpuexp_is_the_time = static_cast<unsigned>(::time(nullptr)) - gpuexp_seed < 60;
  if (!gpuexp_is_the_time) __real_srand(gpuexp_seed);
}
// This is std::random_device's operator().
extern "C" unsigned __wrap__ZNSt13random_device9_M_getvalEv(void*) {
  return static_cast<unsigned>(::rand()) << 16 ^ static_cast<unsigned>(::rand());
}

// Each takes one handle, and returns a status. Being weak, these link no library by themselves.
#define GPUEXP_WRAP_RELEASE(gpuexp_name)                            \
  extern "C" __attribute__((weak)) int __real_##gpuexp_name(void*); \
  extern "C" int __wrap_##gpuexp_name(void* gpuexp_handle) {        \
    gpuexp_observer()->gpuexp_releases();                           \
    return __real_##gpuexp_name(gpuexp_handle);                     \
  }
GPUEXP_WRAP_RELEASE(cudaFreeHost)
GPUEXP_WRAP_RELEASE(cudaFreeArray)
GPUEXP_WRAP_RELEASE(cudaDestroyTextureObject)
GPUEXP_WRAP_RELEASE(cudaDestroySurfaceObject)
GPUEXP_WRAP_RELEASE(cuMemFree_v2)
GPUEXP_WRAP_RELEASE(cublasDestroy_v2)
GPUEXP_WRAP_RELEASE(cublasLtDestroy)
GPUEXP_WRAP_RELEASE(cufftDestroy)
GPUEXP_WRAP_RELEASE(curandDestroyGenerator)
GPUEXP_WRAP_RELEASE(cusparseDestroy)
GPUEXP_WRAP_RELEASE(cusolverDnDestroy)

#define GPUEXP_SHARES(gpuexp_call) (gpuexp_observer()->gpuexp_shares_memory(), __real_##gpuexp_call)
GPUEXP_WRAP(cudaMallocHost, void** gpuexp_memory, size_t gpuexp_bytes) {
  return GPUEXP_SHARES(cudaMallocHost)(gpuexp_memory, gpuexp_bytes);
}
GPUEXP_WRAP(cudaHostAlloc, void** gpuexp_memory, size_t gpuexp_bytes, unsigned gpuexp_flags) {
  return GPUEXP_SHARES(cudaHostAlloc)(gpuexp_memory, gpuexp_bytes, gpuexp_flags);
}
GPUEXP_WRAP(cudaHostRegister, void* gpuexp_memory, size_t gpuexp_bytes, unsigned gpuexp_flags) {
  return GPUEXP_SHARES(cudaHostRegister)(gpuexp_memory, gpuexp_bytes, gpuexp_flags);
}
GPUEXP_WRAP(cudaMallocManaged, void** gpuexp_memory, size_t gpuexp_bytes, unsigned gpuexp_flags) {
  return GPUEXP_SHARES(cudaMallocManaged)(gpuexp_memory, gpuexp_bytes, gpuexp_flags);
}
GPUEXP_WRAP(__cudaRegisterManagedVar, void** gpuexp_module, void** gpuexp_host, char* gpuexp_device,
            const char* gpuexp_name, int gpuexp_extern, size_t gpuexp_bytes, int gpuexp_constant,
            int gpuexp_global) {
  return GPUEXP_SHARES(__cudaRegisterManagedVar)(gpuexp_module, gpuexp_host, gpuexp_device,
                                                 gpuexp_name, gpuexp_extern, gpuexp_bytes,
                                                 gpuexp_constant, gpuexp_global);
}

GPUEXP_WRAP(cudaStreamCreateWithPriority, cudaStream_t* gpuexp_stream, unsigned gpuexp_flags,
            int gpuexp_priority) {
  const cudaError_t gpuexp_error =
      __real_cudaStreamCreateWithPriority(gpuexp_stream, gpuexp_flags, gpuexp_priority);
  const bool gpuexp_is_blocking =
      GPUEXP_LEGACY_STREAM && (gpuexp_flags & cudaStreamNonBlocking) == 0;
  if (gpuexp_error == cudaSuccess)
    gpuexp_observer()->gpuexp_made(*gpuexp_stream, gpuexp_is_blocking);
  return gpuexp_error;
}
GPUEXP_WRAP(cudaStreamCreateWithFlags, cudaStream_t* gpuexp_stream, unsigned gpuexp_flags) {
  return __wrap_cudaStreamCreateWithPriority(gpuexp_stream, gpuexp_flags, 0);
}
GPUEXP_WRAP(cudaStreamCreate, cudaStream_t* gpuexp_stream) {
  return __wrap_cudaStreamCreateWithPriority(gpuexp_stream, cudaStreamDefault, 0);
}
GPUEXP_WRAP(cudaStreamDestroy, cudaStream_t gpuexp_stream) {
  gpuexp_observer()->gpuexp_destroy(gpuexp_stream);
  return cudaSuccess;
}

// The kernel is given by its handle, or else by its address on the host.
static void gpuexp_launching(cudaKernel_t gpuexp_kernel, const void* gpuexp_address,
                             dim3 gpuexp_grid, dim3 gpuexp_block, size_t gpuexp_shared,
                             cudaStream_t gpuexp_stream, dim3 gpuexp_cluster = dim3(0, 0, 0),
                             bool gpuexp_is_dependent = false) {
  if (!gpuexp_observer()->gpuexp_before_work(gpuexp_stream, gpuexp_is_dependent)) return;
  if (gpuexp_kernel == nullptr && cudaGetKernel(&gpuexp_kernel, gpuexp_address) != cudaSuccess)
    cudaGetLastError();
  const dim3 gpuexp_sizes[] = {gpuexp_grid, gpuexp_block, gpuexp_cluster};
  gpuexp_observer()->gpuexp_launched(
      gpuexp_kernel, reinterpret_cast<const unsigned(&)[9]>(gpuexp_sizes), gpuexp_shared);
}

#define GPUEXP_WRAP_LAUNCH(gpuexp_name, gpuexp_type, ...)                                   \
  GPUEXP_WRAP(gpuexp_name, gpuexp_type gpuexp_kernel, dim3 gpuexp_grid, dim3 gpuexp_block,  \
              void** gpuexp_arguments, size_t gpuexp_shared, cudaStream_t gpuexp_stream) {  \
    gpuexp_launching(__VA_ARGS__, gpuexp_grid, gpuexp_block, gpuexp_shared, gpuexp_stream); \
    return __real_##gpuexp_name(gpuexp_kernel, gpuexp_grid, gpuexp_block, gpuexp_arguments, \
                                gpuexp_shared, gpuexp_stream);                              \
  }

// Every <<<...>>> calls one of the first two, by the toolkit's version.
GPUEXP_WRAP_LAUNCH(__cudaLaunchKernel_ptsz, cudaKernel_t, gpuexp_kernel, nullptr)
GPUEXP_WRAP_LAUNCH(cudaLaunchKernel_ptsz, const void*, nullptr, gpuexp_kernel)
GPUEXP_WRAP_LAUNCH(cudaLaunchCooperativeKernel_ptsz, const void*, nullptr, gpuexp_kernel)

GPUEXP_WRAP(cudaLaunchKernelExC_ptsz, const cudaLaunchConfig_t* gpuexp_config,
            const void* gpuexp_kernel, void** gpuexp_arguments) {
  dim3 gpuexp_cluster(0, 0, 0);
  bool gpuexp_is_dependent = false;
  for (unsigned gpuexp_i = 0; gpuexp_i < gpuexp_config->numAttrs; ++gpuexp_i) {
    const cudaLaunchAttribute& gpuexp_given = gpuexp_config->attrs[gpuexp_i];
    if (gpuexp_given.id == cudaLaunchAttributeClusterDimension)
      gpuexp_cluster = reinterpret_cast<const dim3&>(gpuexp_given.val);
    if (gpuexp_given.id == cudaLaunchAttributeProgrammaticStreamSerialization)
      gpuexp_is_dependent = gpuexp_given.val.programmaticStreamSerializationAllowed != 0;
  }
  gpuexp_launching(nullptr, gpuexp_kernel, gpuexp_config->gridDim, gpuexp_config->blockDim,
                   gpuexp_config->dynamicSmemBytes, gpuexp_config->stream, gpuexp_cluster,
                   gpuexp_is_dependent);
  return __real_cudaLaunchKernelExC_ptsz(gpuexp_config, gpuexp_kernel, gpuexp_arguments);
}

GPUEXP_WRAP(cudaStreamWaitEvent_ptsz, cudaStream_t gpuexp_stream, cudaEvent_t gpuexp_event,
            unsigned gpuexp_flags) {
  gpuexp_observer()->gpuexp_before_stream_waits();
  return __real_cudaStreamWaitEvent_ptsz(gpuexp_stream, gpuexp_event, gpuexp_flags);
}
GPUEXP_WRAP(cudaStreamSynchronize_ptsz, cudaStream_t gpuexp_stream) {
  if (gpuexp_observer()->gpuexp_wait_in_graph(gpuexp_stream, nullptr)) return cudaSuccess;
  return __real_cudaStreamSynchronize_ptsz(gpuexp_stream);
}
GPUEXP_WRAP(cudaEventSynchronize, cudaEvent_t gpuexp_event) {
  if (gpuexp_observer()->gpuexp_wait_in_graph(nullptr, gpuexp_event)) return cudaSuccess;
  return __real_cudaEventSynchronize(gpuexp_event);
}
GPUEXP_WRAP(cudaDeviceSynchronize) {
  if (gpuexp_observer()->gpuexp_wait_in_graph(nullptr, nullptr)) return cudaSuccess;
  return __real_cudaDeviceSynchronize();
}

// The device is gpuexp's too, and holds the buffers.
GPUEXP_WRAP(cudaDeviceReset) { return __wrap_cudaDeviceSynchronize(); }

// A function that times itself need not lose its graph for that. Some toolkits have the second
// name.
#define GPUEXP_WRAP_ELAPSED(gpuexp_name)                                                         \
  GPUEXP_WRAP(gpuexp_name, float* gpuexp_ms, cudaEvent_t gpuexp_begin, cudaEvent_t gpuexp_end) { \
    *gpuexp_ms = 0;                                                                              \
    return gpuexp_observer()->gpuexp_is_capturing()                                              \
               ? cudaSuccess                                                                     \
               : __real_##gpuexp_name(gpuexp_ms, gpuexp_begin, gpuexp_end);                      \
  }
GPUEXP_WRAP_ELAPSED(cudaEventElapsedTime)
GPUEXP_WRAP_ELAPSED(cudaEventElapsedTime_v2)

// Within device memory, cudaMemset and cudaMemcpy do not wait, yet CUDA refuses to capture them. So
// these enqueue the same work.
GPUEXP_WRAP(cudaMemset_ptds, void* gpuexp_to, int gpuexp_byte, size_t gpuexp_bytes) {
  gpuexp_observer()->gpuexp_before_work(cudaStreamPerThread, false);
  return cudaMemsetAsync(gpuexp_to, gpuexp_byte, gpuexp_bytes, cudaStreamPerThread);
}

// Whatever the kind says, the addresses decide: a function may be given buffers for its host
// arrays.
GPUEXP_WRAP(cudaMemcpy_ptds, void* gpuexp_to, const void* gpuexp_from, size_t gpuexp_bytes,
            cudaMemcpyKind gpuexp_kind) {
  gpuexp_observer()->gpuexp_before_work(cudaStreamPerThread, false);
  const cudaError_t gpuexp_error =
      cudaMemcpyAsync(gpuexp_to, gpuexp_from, gpuexp_bytes, cudaMemcpyDefault, cudaStreamPerThread);
  if (gpuexp_error != cudaSuccess || gpuexp_kind == cudaMemcpyDeviceToDevice) return gpuexp_error;
  return __wrap_cudaStreamSynchronize_ptsz(cudaStreamPerThread);  // the host needs the bytes
}

// To CUDA's libraries, stream 0 is the legacy stream, which cannot be captured. These wrappers give
// them the stream that the file's own kernels take for 0. Being weak, they link no library.
static cudaStream_t gpuexp_stream_for(cudaStream_t gpuexp_stream) {
  return gpuexp_stream == nullptr ? cudaStreamPerThread : gpuexp_stream;
}

#define GPUEXP_WRAP_LIBRARY(gpuexp_name, ...)                             \
  extern "C" __attribute__((weak)) int __real_##gpuexp_name(__VA_ARGS__); \
  extern "C" int __wrap_##gpuexp_name(__VA_ARGS__)

#define GPUEXP_WRAP_SET_STREAM(gpuexp_name, gpuexp_type)                                    \
  GPUEXP_WRAP_LIBRARY(gpuexp_name, gpuexp_type gpuexp_handle, cudaStream_t gpuexp_stream) { \
    return __real_##gpuexp_name(gpuexp_handle, gpuexp_stream_for(gpuexp_stream));           \
  }
GPUEXP_WRAP_SET_STREAM(cublasSetStream_v2, void*)
GPUEXP_WRAP_SET_STREAM(cusparseSetStream, void*)
GPUEXP_WRAP_SET_STREAM(cusolverDnSetStream, void*)
GPUEXP_WRAP_SET_STREAM(curandSetStream, void*)
GPUEXP_WRAP_SET_STREAM(cufftSetStream, int)

// A new handle is on stream 0. After the handle, these functions take at most ten integers and
// pointers, which are passed on as they came.
#define GPUEXP_WORDS(gpuexp_type)                                                             \
  gpuexp_type gpuexp_1, gpuexp_type gpuexp_2, gpuexp_type gpuexp_3, gpuexp_type gpuexp_4,     \
      gpuexp_type gpuexp_5, gpuexp_type gpuexp_6, gpuexp_type gpuexp_7, gpuexp_type gpuexp_8, \
      gpuexp_type gpuexp_9, gpuexp_type gpuexp_10
#define GPUEXP_WRAP_CREATE(gpuexp_name, gpuexp_type, gpuexp_set_stream)                      \
  GPUEXP_WRAP_LIBRARY(gpuexp_name, gpuexp_type* gpuexp_handle, GPUEXP_WORDS(long)) {         \
    const int gpuexp_status = __real_##gpuexp_name(gpuexp_handle, GPUEXP_WORDS());           \
    if (gpuexp_status == 0) __real_##gpuexp_set_stream(*gpuexp_handle, cudaStreamPerThread); \
    return gpuexp_status;                                                                    \
  }
GPUEXP_WRAP_CREATE(cublasCreate_v2, void*, cublasSetStream_v2)
GPUEXP_WRAP_CREATE(cusparseCreate, void*, cusparseSetStream)
GPUEXP_WRAP_CREATE(cusolverDnCreate, void*, cusolverDnSetStream)
GPUEXP_WRAP_CREATE(curandCreateGenerator, void*, curandSetStream)
GPUEXP_WRAP_CREATE(cufftCreate, int, cufftSetStream)
GPUEXP_WRAP_CREATE(cufftPlan1d, int, cufftSetStream)
GPUEXP_WRAP_CREATE(cufftPlan2d, int, cufftSetStream)
GPUEXP_WRAP_CREATE(cufftPlan3d, int, cufftSetStream)
GPUEXP_WRAP_CREATE(cufftPlanMany, int, cufftSetStream)

GPUEXP_WRAP_LIBRARY(cublasLtMatmul, GPUEXP_WORDS(void*), void* gpuexp_d, void* gpuexp_d_layout,
                    void* gpuexp_algorithm, void* gpuexp_workspace, size_t gpuexp_bytes,
                    cudaStream_t gpuexp_stream) {
  return __real_cublasLtMatmul(GPUEXP_WORDS(), gpuexp_d, gpuexp_d_layout, gpuexp_algorithm,
                               gpuexp_workspace, gpuexp_bytes, gpuexp_stream_for(gpuexp_stream));
}

#ifdef CUBLAS_V2_H_
namespace gpuexp {
template <>
inline cublasContext* supply<cublasContext>() {
  static cublasHandle_t gpuexp_handle = nullptr;
  if (gpuexp_handle == nullptr) cublasCreate(&gpuexp_handle);
  // The file's functions share it, and one may have asked for TF32, say.
  cublasSetMathMode(gpuexp_handle, CUBLAS_DEFAULT_MATH);
  cublasSetPointerMode(gpuexp_handle, CUBLAS_POINTER_MODE_HOST);
  cublasSetAtomicsMode(gpuexp_handle, CUBLAS_ATOMICS_NOT_ALLOWED);
  cublasSetStream(gpuexp_handle, cudaStreamPerThread);
  return gpuexp_handle;
}
}  // namespace gpuexp

#endif
