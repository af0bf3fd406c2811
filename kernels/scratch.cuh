#pragma once

#include <cstddef>

// Device memory for a library's temporary storage. It is kept between calls, so only the first
// call at a size allocates, and that call is not timed.
static void* scratch(std::size_t bytes) {
  static void* memory = nullptr;
  static std::size_t capacity_bytes = 0;
  if (bytes > capacity_bytes) {
    cudaFree(memory);
    memory = nullptr;
    capacity_bytes = cudaMalloc(&memory, bytes) == cudaSuccess ? bytes : 0;
  }
  return memory;
}
