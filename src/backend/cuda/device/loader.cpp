#include "backend/cuda/device/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/cuda/device/arguments.h"
#include "backend/cuda/device/launches.h"
#include "backend/cuda/host_calls/host_code.h"
#include "backend/library.h"
#include "core_types/to_string.h"

namespace gpuexp::backend::cuda {
namespace {

class Kernel final : public LoadedCall {
 public:
  // Opts the kernel in to the shared memory and the cluster size that the call asks for.
  Kernel(CUfunction kernel, const Call& call, std::span<void* const> buffers,
         const DeviceInfo& info)
      : launch_{kernel, call.launch}, arguments_(call, buffers), info_(info) {
    if (const int limit = launch_.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
        launch_.threads() > limit) {
      throw Unsupported(
          fmt::format("a block of {} threads is over this kernel's limit of {}, set by its {} "
                      "registers or its __launch_bounds__; use a smaller `block`, or declare the "
                      "kernel with __launch_bounds__({})",
                      launch_.threads(), limit, launch_.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                      launch_.threads()));
    }
    if (launch_.shared_bytes() > info_.max_shared_bytes_per_block) {
      const int static_bytes = launch_.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
      throw Unsupported(fmt::format(
          "{} bytes of static and dynamic shared memory are over the device's limit of {}; its "
          "__shared__ arrays take {}, so lower `shared` in its `launch` to at most {}",
          launch_.shared_bytes(), info_.max_shared_bytes_per_block, static_bytes,
          info_.max_shared_bytes_per_block - static_bytes));
    }
    constexpr auto max_dynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    if (call.launch.shared_bytes > launch_.attribute(max_dynamic)) {
      check(DRIVER(cuFuncSetAttribute)(kernel, max_dynamic,
                                       static_cast<int>(call.launch.shared_bytes)));
    }
    if (launch_.blocks_per_sm() == 0) {
      throw Unsupported(fmt::format(
          "not even one block fits an SM: a block has {} threads of {} registers and {} "
          "bytes of shared memory, and an SM has {} registers and {} bytes; lower "
          "`block` or `shared` in its `launch`",
          launch_.threads(), launch_.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS), launch_.shared_bytes(),
          info_.registers_per_sm, info_.shared_bytes_per_sm));
    }
    if (info.compute_capability() >= 90) set_cluster();
    if (launch_.launch.cluster == Dim3{1, 1, 1}) launch_.launch.cluster.reset();
    if (call.launch.cooperative) set_cooperative();
  }

  void enqueue() override {
    if (launch_log != nullptr) launch_log->push_back(launch_);
    const CUlaunchConfig config = launch_.configuration(attributes_);
    check(DRIVER(cuLaunchKernelEx)(&config, launch_.kernel, arguments_.pointers(), nullptr));
  }

  std::optional<Occupancy> occupancy() override { return launch_.occupancy(info_); }

 private:
  void set_cluster() {
    const auto& asked = launch_.launch.cluster;
    const auto fixed = launch_.fixed_cluster();
    if (!fixed && (!asked || volume(*asked) == 1)) return;
    const Dim3 cluster = fixed ? *fixed : *asked;
    if (asked && asked != cluster) {
      throw Unsupported(
          fmt::format("its __cluster_dims__ are {}, so it cannot have a `cluster` of {}; to let "
                      "`cluster` set the size, remove __cluster_dims__ from the kernel",
                      to_string(cluster), to_string(*asked)));
    }
    if (const std::string rule = cluster_error(launch_.launch.grid, cluster); !rule.empty()) {
      throw Unsupported(
          fmt::format("{} (set by the kernel's __cluster_dims__); `threads` is rounded up if "
                      "`launch` has `cluster: [{}, {}, {}]`",
                      rule, cluster[0], cluster[1], cluster[2]));
    }
    attributes_.push_back(cluster_attribute(cluster));
    constexpr int portable_blocks = 8;
    if (volume(cluster) > portable_blocks)
      check(DRIVER(cuFuncSetAttribute)(launch_.kernel,
                                       CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    if (launch_.resident_clusters(cluster) == 0) {
      throw Unsupported(fmt::format(
          "a cluster of {} such blocks is over this GPU's limit; lower {} to {} blocks or fewer",
          volume(cluster), fixed ? "the kernel's __cluster_dims__" : "`cluster`",
          std::min<std::int64_t>(portable_blocks, volume(cluster) - 1)));
    }
  }

  void set_cooperative() {
    const std::int64_t blocks = volume(launch_.launch.grid);
    if (const int resident = launch_.blocks_per_sm() * info_.sm_count; blocks > resident) {
      throw Unsupported(
          fmt::format("a cooperative grid of {} blocks is over the limit of {} that fit at once; "
                      "use a smaller `grid`, such as `grid: sm_count`, with a grid-stride loop",
                      blocks, resident));
    }
    attributes_.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE});
    attributes_.back().value.cooperative = 1;
  }

  KernelLaunch launch_;
  DeviceArguments arguments_;
  const DeviceInfo& info_;
  std::vector<CUlaunchAttribute> attributes_;
};

}  // namespace

CUmodule Loader::module_of(const Location& location) {
  CUmodule& module = modules_[location.module];
  if (module == nullptr) check(DRIVER(cuModuleLoad)(&module, location.module.c_str()));
  return module;
}

std::unique_ptr<LoadedCall> Loader::load(const Call& call, std::span<void* const> buffers) {
  if (call.python) return load_python(call, buffers);
  if (call.location.in_library) return load_host_function(call, buffers);
  CUfunction kernel = nullptr;
  check(
      DRIVER(cuModuleGetFunction)(&kernel, module_of(call.location), call.location.symbol.c_str()));
  return std::make_unique<Kernel>(kernel, call, buffers, info_);
}

void* Loader::address_of(const Variable& variable) {
  const Location& location = variable.location;
  if (location.in_library) return address_in_library(variable);
  CUdeviceptr address = 0;
  DRIVER(cuModuleGetGlobal_v2)(&address, nullptr, module_of(location), location.symbol.c_str());
  return reinterpret_cast<void*>(address);  // NOLINT(*-int-to-ptr)
}

}  // namespace gpuexp::backend::cuda
