// This header gives a host compiler CUDA C++. The CPU toolchain includes it before a user's file,
// as nvcc does cuda_runtime.h. It keeps to C++14, and to the few standard headers that nvcc also
// brings.
#pragma once

// src/backend/cpu/rewrite.cpp finds device code by these attributes, which the compiler ignores.
#define __device__ __attribute__((gpuexp_device))
#define __global__ __attribute__((gpuexp_kernel))
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __noinline__
// Blocks run one after another on one host thread, so one copy of each variable serves them all.
#define __shared__ thread_local
#define __assert_fail gpuexp_assert_fail

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef GPUEXP_HAS_TOOLKIT
#include <cuda_runtime.h>
#else
#include "without_toolkit.h"
#endif

#undef __forceinline__
#define __forceinline__ inline
#undef __maxnreg__
#define __maxnreg__(registers)

#include "atomics.h"
#include "float16.h"
#include "floats.h"
#include "integers.h"
#include "races.h"
#include "threads.h"
#include "warps.h"

#include "gpuexp/entries.h"

// The linker drops whatever is not exported or used, and gpuexp reads the entries from the file.
#undef GPUEXP_STORAGE
#define GPUEXP_STORAGE __attribute__((used, visibility("default")))

namespace gpuexp {

// There are no streams or cuBLAS handles here, but a host function that takes one must still link.
template <class T>
T* supply() {
  return nullptr;
}

}  // namespace gpuexp
