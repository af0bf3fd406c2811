// Stands in for the CUDA device in a build without the toolkit.
#include "backend/cuda/discovery/gpus.h"

namespace gpuexp::backend::cuda {
namespace {
constexpr auto advice =
    "this build has the CPU device only; install the CUDA Toolkit 12.4 or newer, put nvcc in PATH "
    "and build again";
}

Build this_build() { return {}; }
Census find_gpus() { return {0, advice}; }
DeviceInfo describe(int /*gpu*/) { throw MachineError(advice); }
std::unique_ptr<Device> open(int /*gpu*/) { throw MachineError(advice); }

}  // namespace gpuexp::backend::cuda
