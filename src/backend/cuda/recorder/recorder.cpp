// CUDA loads recorder.so into a user's program when CUDA_INJECTION64_PATH names it. CUPTI calls the
// recorder before and after each driver function, and some of the launches are saved.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <span>
#include <utility>

#include "backend/cuda/recorder/snapshots.h"
#include "support/ranges.h"
#include "support/signature.h"

namespace gpuexp::recorder {
namespace {

// Only the needed part of CUPTI's interface is declared here, so that any version of CUPTI works.
struct ApiCall {
  enum class Site : int { enter, exit } site;
  const char* function;
  const void* parameters;  // a struct of the function's arguments
  const CUresult* result;
  const char* symbol;
};
using Callback = void (*)(void* user, int domain, unsigned id, const ApiCall* call);
constexpr int driver_domain = 1;

struct LaunchParameters {
  CUfunction kernel;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  CUstream stream;
  void** arguments;
};
struct ExtendedLaunchParameters {
  const CUlaunchConfig* config;
  CUfunction kernel;
  void** arguments;
};

struct KernelCall {
  CUfunction kernel;
  void** arguments;
  Launch launch;
};

KernelCall kernel_call_in(const ApiCall& call) {
  const std::string_view function = call.function;
  if (!function.starts_with("cuLaunchKernelEx")) {
    const auto& [kernel, grid, block, shared_bytes, stream, arguments] =
        *static_cast<const LaunchParameters*>(call.parameters);
    return {kernel,
            arguments,
            {{grid[0], grid[1], grid[2]},
             {block[0], block[1], block[2]},
             shared_bytes,
             function.starts_with("cuLaunchCooperative")}};
  }
  const auto& [config, kernel, arguments] =
      *static_cast<const ExtendedLaunchParameters*>(call.parameters);
  Launch launch{{config->gridDimX, config->gridDimY, config->gridDimZ},
                {config->blockDimX, config->blockDimY, config->blockDimZ},
                config->sharedMemBytes};
  for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const auto [x, y, z] = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch.cooperative = attribute.value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && x * y * z > 1)
      launch.cluster = {x, y, z};
  }
  return {kernel, arguments, launch};
}

class Recorder {
 public:
  explicit Recorder(const std::filesystem::path& folder)
      : folder_(folder), request_(recording::read_request(folder)), snapshots_(folder) {}

  void before_launch(const ApiCall& call) {
    const KernelCall given = kernel_call_in(call);
    CUfunction kernel = nullptr;  // The runtime passes a CUkernel, and other callers a CUfunction.
    if (DRIVER(cuKernelGetFunction)(&kernel, reinterpret_cast<CUkernel>(given.kernel)) !=
        CUDA_SUCCESS)
      kernel = given.kernel;
    const auto [found, is_new] = kernels_.try_emplace(call.symbol != nullptr ? call.symbol : "");
    Kernel& known = found->second;
    ++known.launches;
    if (is_new) known.wanted = contains(request_.kernels, bare_name(Signature(found->first).name));
    if (!known.wanted) return;
    recording::Launched launched{found->first, given.launch, arguments_of(kernel, given.arguments)};
    if (!known.is_worth_recording(launched)) return;
    if (captures_ > 0) {  // During stream capture nothing runs, and waiting is not allowed.
      launched.gap = "it is launched only into a graph";
      if (!std::exchange(known.was_captured, true)) recording::save(folder_, launched);
      return;
    }
    known.recorded.push_back(launched);
    try_step(launched, [&] {
      if (++recorded_ > recording::max_launches)
        throw std::length_error(
            fmt::format("the limit of {} recorded launches was reached; run the program with fewer "
                        "kernels or sizes",
                        recording::max_launches));
      check(DRIVER(cuCtxSynchronize)());
      find_memory(kernel, launched);
      take_snapshots(launched, &recording::Memory::before);
    });
    if (!launched.gap.empty()) return recording::save(folder_, launched);
    pending_ = std::move(launched);
  }

  void after_launch(const ApiCall& call) {
    if (!pending_) return;
    recording::Launched launched = std::move(*pending_);
    pending_.reset();
    try_step(launched, [&] {
      check(*call.result);
      check(DRIVER(cuCtxSynchronize)());
      take_snapshots(launched, &recording::Memory::after);
    });
    recording::save(folder_, launched);
  }

  void count_capture(int change) { captures_ += change; }

  void save_counts() const try {
    recording::Counts counts;
    for (const auto& [symbol, kernel] : kernels_) counts[symbol] = kernel.launches;
    recording::save(folder_, counts);
  } catch (const std::exception& error) {
    fmt::print(stderr, "gpuexp: {}\n", error.what());
  }

 private:
  struct Kernel {
    // A further launch is useful as a variant with the same arguments, or as a far larger problem.
    bool is_worth_recording(const recording::Launched& next) const {
      const auto threads = [](const recording::Launched& of) {
        return 1.0 * volume(of.launch.grid) * volume(of.launch.block);
      };
      bool is_variant = false;
      bool is_larger = true;
      for (const recording::Launched& earlier : recorded) {
        if (earlier.arguments == next.arguments && earlier.launch == next.launch) return false;
        is_variant |= earlier.arguments == next.arguments;
        is_larger &= threads(next) >= 4 * threads(earlier);
      }
      return is_larger || (is_variant && recorded.size() < recording::max_of_one_kernel);
    }

    bool wanted = false;
    bool was_captured = false;
    std::int64_t launches = 0;
    std::vector<recording::Launched> recorded;
  };

  static std::vector<std::string> arguments_of(CUfunction kernel, void** given) {
    std::vector<std::string> all;
    std::size_t offset = 0;
    std::size_t size = 0;
    while (given != nullptr &&
           DRIVER(cuFuncGetParamInfo)(kernel, all.size(), &offset, &size) == CUDA_SUCCESS)
      all.emplace_back(static_cast<const char*>(given[all.size()]), size);
    return all;
  }

  void find_memory(CUfunction kernel, recording::Launched& launched) const {
    const auto add_allocations_in = [&](const std::string& bytes) {
      for (const recording::Memory& buffer : allocations_in(bytes)) {
        if (!contains(launched.buffers, buffer.address, &recording::Memory::address))
          launched.buffers.push_back(buffer);
      }
    };
    std::ranges::for_each(launched.arguments, add_allocations_in);
    for (std::size_t k = 0; k < launched.buffers.size() && k < recording::max_followed; ++k) {
      if (const recording::Memory small = launched.buffers[k];
          small.size_bytes <= recording::max_table_bytes)
        add_allocations_in(bytes_at(small.address, small.size_bytes));
    }
    CUmodule module = nullptr;
    check(DRIVER(cuFuncGetModule)(&module, kernel));
    for (const std::string& symbol : request_.variables) {
      CUdeviceptr address = 0;
      std::size_t size = 0;
      if (DRIVER(cuModuleGetGlobal_v2)(&address, &size, module, symbol.c_str()) == CUDA_SUCCESS)
        launched.variables[symbol] = {address, static_cast<std::int64_t>(size)};
    }
  }

  void take_snapshots(recording::Launched& launched, std::string recording::Memory::* contents) {
    for (recording::Memory& buffer : launched.buffers) buffer.*contents = snapshots_.take(buffer);
    for (auto& [symbol, memory] : launched.variables) memory.*contents = snapshots_.take(memory);
  }

  static void try_step(recording::Launched& launched, const auto& step) {
    try {
      step();
    } catch (const DriverError& error) {
      launched.gap = fmt::format("it or an earlier kernel failed: {}", error.what());
      launched.failed = true;
    } catch (const std::exception& error) {
      launched.gap = error.what();
    }
  }

  std::filesystem::path folder_;
  recording::Request request_;
  Snapshots snapshots_;
  std::map<std::string, Kernel> kernels_;
  std::optional<recording::Launched> pending_;
  int recorded_ = 0;
  int captures_ = 0;
};

Recorder* recorder = nullptr;  // It is never destroyed, since the program may launch during exit.
std::mutex one_launch_at_a_time;

void on_call(void* /*user*/, int /*domain*/, unsigned /*id*/, const ApiCall* call) {
  thread_local bool is_inside = false;  // The recorder's own driver calls must be ignored.
  const std::string_view function = call->function;
  const bool launches =
      function.starts_with("cuLaunchKernel") ||
      (function.starts_with("cuLaunchCooperativeKernel") && !function.ends_with("MultiDevice"));
  const bool begins = function.starts_with("cuStreamBeginCapture");
  if (!(launches || begins || function.starts_with("cuStreamEndCapture")) ||
      std::exchange(is_inside, true))
    return;
  const bool enters = call->site == ApiCall::Site::enter;
  if (enters) one_launch_at_a_time.lock();
  try {
    if (launches) enters ? recorder->before_launch(*call) : recorder->after_launch(*call);
    // A capture that the program has spoilt ends too, although with an error.
    if (!launches && !enters &&
        (*call->result == CUDA_SUCCESS ||
         (!begins && (*call->result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                      *call->result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED))))
      recorder->count_capture(begins ? 1 : -1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "gpuexp: {}\n", error.what());
  }
  if (!enters) one_launch_at_a_time.unlock();
  is_inside = false;
}

}  // namespace
}  // namespace gpuexp::recorder

extern "C" int InitializeInjection() try {  // NOLINT(*-identifier-naming)
  using namespace gpuexp::recorder;
  const char* folder = std::getenv(gpuexp::recording::folder_variable);
  void* cupti = dlopen(std::getenv("GPUEXP_CUPTI"), RTLD_NOW);
  if (folder == nullptr || cupti == nullptr)
    throw std::runtime_error("CUPTI cannot be loaded; install the toolkit's CUPTI package again");
  recorder = new Recorder(folder);
  const auto subscribe =
      reinterpret_cast<int (*)(void**, Callback, void*)>(dlsym(cupti, "cuptiSubscribe"));
  const auto enable =
      reinterpret_cast<int (*)(unsigned, void*, int)>(dlsym(cupti, "cuptiEnableDomain"));
  void* subscriber = nullptr;
  if (subscribe(&subscriber, on_call, nullptr) != 0 || enable(1, subscriber, driver_domain) != 0)
    throw std::runtime_error(
        "CUPTI refuses; run it outside any profiler, such as ncu or a shell that nsys started");
  std::atexit([] { recorder->save_counts(); });
  return 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}{}\n", gpuexp::recording::refusal, error.what());
  return 0;
}
