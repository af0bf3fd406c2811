// Launches the benchmark's kernels from Python. It takes addresses, and so is quick to compile.
#include <pybind11/pybind11.h>

#include "../timing/kernels.cu"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("launch_spin", [](unsigned long long ns) { spin<<<1, 1>>>(ns); });
  m.def("launch_multiply", [](uintptr_t lhs, uintptr_t rhs, int n) {
    multiply_direct<<<(n + 255) / 256, 256>>>(reinterpret_cast<float*>(lhs),
                                              reinterpret_cast<float*>(rhs), 1.5f, n);
  });
}
