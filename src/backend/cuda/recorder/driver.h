// Calls the CUDA driver from inside a user's program, without linking to the driver.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>

namespace gpuexp::recorder {

struct DriverError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

#define DRIVER(name)                                                                         \
  [] {                                                                                       \
    static const auto function =                                                             \
        reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name)); \
    return function;                                                                         \
  }()

inline void check(CUresult error) {
  if (error == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  DRIVER(cuGetErrorString)(error, &text);
  throw DriverError(text);
}

}  // namespace gpuexp::recorder
