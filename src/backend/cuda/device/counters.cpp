#include "backend/cuda/device/counters.h"

#include "backend/cuda/device/runtime.h"

#if __has_include(<cupti_range_profiler.h>)

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "backend/cuda/toolchain/nvcc.h"
#include "core_types/counters.h"

namespace gpuexp::backend::cuda {
namespace {

// CUPTI is loaded only when asked for: it is large, and most runs never need it.
void* cupti_symbol(const char* name) {
  static void* const library = [] {
    const std::string file = fmt::format("libcupti.so.{}", CUDART_VERSION / 1000);
    for (const auto& folder : toolkit_library_directories()) {
      if (void* handle = dlopen((folder / file).c_str(), RTLD_NOW)) return handle;
    }
    return dlopen(file.c_str(), RTLD_NOW);
  }();
  if (library == nullptr) {
    throw Unsupported(
        fmt::format("CUPTI was not found; install the CUPTI package of CUDA {0}, or add the folder "
                    "that has libcupti.so.{0} to LD_LIBRARY_PATH",
                    CUDART_VERSION / 1000));
  }
  if (void* symbol = dlsym(library, name)) return symbol;
  throw Unsupported(
      fmt::format("this CUPTI is too old, and lacks {}; install CUDA {}.{} with its CUPTI, and put "
                  "its bin folder first in PATH",
                  name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10));
}

void check_cupti(CUptiResult result, const char* function) {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    throw Unsupported(
        "the driver keeps counters from this user; run as root, or load the nvidia module with "
        "NVreg_RestrictProfilingToAdminUsers=0 (a container needs --cap-add=SYS_ADMIN)");
  }
  const char* text = "an unknown error";
  reinterpret_cast<decltype(&cuptiGetResultString)>(cupti_symbol("cuptiGetResultString"))(result,
                                                                                          &text);
  throw Unsupported(
      fmt::format("{} gave {}; end any profiler that holds the counters, or pause DCGM with "
                  "`dcgmi profile --pause`; a virtual or shared GPU may have none",
                  function, text));
}

// Every CUPTI function takes one struct that starts with its own size, and answers in it.
#define CUPTI_CALL(function, Params, ...)                                                  \
  [&] {                                                                                    \
    Params params{.structSize = Params##_STRUCT_SIZE __VA_OPT__(, ) __VA_ARGS__};          \
    check_cupti(reinterpret_cast<decltype(&(function))>(cupti_symbol(#function))(&params), \
                #function);                                                                \
    return params;                                                                         \
  }()

using Image = std::vector<std::uint8_t>;

bool add_metric(CUpti_Profiler_Host_Object* host, const char* name) {
  try {
    CUPTI_CALL(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
               .pHostObject = host, .ppMetricNames = &name, .numMetrics = 1);
    return true;
  } catch (const Unsupported&) {
    return false;
  }
}

// Returns the other names to try for a metric that the chip does not have under the name `refused`.
std::string next_name(const std::string& wanted, const std::string& refused) {
  for (const auto& [usual, other] : metric::other_names) {
    if (refused == usual) return std::string(other);
  }
  if (std::ranges::count(metric::defaults, wanted) > 0) return {};
  throw InputError(
      fmt::format("--counters: this GPU has no metric '{}'; give a name from `ncu --query-metrics` "
                  "with an ending, as in dram__bytes_read.sum",
                  wanted));
}

}  // namespace

// A refused name corrupts the host object, so each try takes a new one.
ChipMetrics metrics_on(const char* chip, const std::uint8_t* available,
                       const std::vector<std::string>& metrics) {
  std::vector<std::string> names = metrics;
  while (std::ranges::count(names, "") < std::ssize(names)) {
    auto* host = CUPTI_CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                            .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip,
                            .pCounterAvailabilityImage = available)
                     .pHostObject;
    std::size_t k = 0;
    while (k < names.size() && (names[k].empty() || add_metric(host, names[k].c_str()))) ++k;
    if (k == names.size()) return {host, names};
    CUPTI_CALL(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params,
               .pHostObject = host);
    names[k] = next_name(metrics[k], names[k]);
  }
  throw Unsupported(
      "this GPU has none of those metrics; `ncu --query-metrics` lists those that it has");
}

// What the host needs to turn metrics into a counter configuration, and counts back into metrics.
class Profiler::Metrics {
 public:
  explicit Metrics(const std::vector<std::string>& metrics) {
    int gpu = 0;
    check(cudaGetDevice(&gpu));
    CUPTI_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
    const char* chip = CUPTI_CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                                  .deviceIndex = static_cast<std::size_t>(gpu))
                           .pChipName;
    const auto ask_availability = [](Image& image) {
      return CUPTI_CALL(
          cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params,
          .counterAvailabilityImageSize = image.size(), .pCounterAvailabilityImage = image.data());
    };
    Image available;
    available.resize(ask_availability(available).counterAvailabilityImageSize);
    ask_availability(available);
    chip_ = metrics_on(chip, available.data(), metrics);
    for (const std::string& name : chip_.names) {
      if (!name.empty()) names_.push_back(name.c_str());
    }
    config_.resize(CUPTI_CALL(cuptiProfilerHostGetConfigImageSize,
                              CUpti_Profiler_Host_GetConfigImageSize_Params,
                              .pHostObject = chip_.host)
                       .configImageSize);
    CUPTI_CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
               .pHostObject = chip_.host, .configImageSize = config_.size(),
               .pConfigImage = config_.data());
  }

  const Image& config() const { return config_; }
  std::vector<const char*>& names() { return names_; }

  std::vector<double> evaluate(const Image& counts) {
    std::vector<double> values(names_.size());
    CUPTI_CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
               .pHostObject = chip_.host, .pCounterDataImage = counts.data(),
               .counterDataImageSize = counts.size(), .ppMetricNames = names_.data(),
               .numMetrics = names_.size(), .pMetricValues = values.data());
    for (std::ptrdiff_t k = 0; k < std::ssize(chip_.names); ++k) {
      if (chip_.names[k].empty()) values.insert(values.begin() + k, NAN);
    }
    return values;
  }

 private:
  ChipMetrics chip_;
  std::vector<const char*> names_;  // the metrics that the chip has
  Image config_;
};

Profiler::Profiler(const std::vector<std::string>& metrics) {
  static Metrics configured(metrics);  // making this is slow
  metrics_ = &configured;
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent)(&context);
  const auto disable = [](CUpti_RangeProfiler_Object* profiler) {
    CUPTI_CALL(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params,
               .pRangeProfilerObject = profiler);
  };
  profiler_.reset(
      CUPTI_CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, .ctx = context)
          .pRangeProfilerObject,
      disable);
}

std::vector<double> Profiler::read(const std::function<void()>& prepare,
                                   const std::function<void()>& work) {
  Metrics& wanted = *metrics_;
  auto* profiler = profiler_.get();
  Image counts(CUPTI_CALL(cuptiRangeProfilerGetCounterDataSize,
                          CUpti_RangeProfiler_GetCounterDataSize_Params,
                          .pRangeProfilerObject = profiler, .pMetricNames = wanted.names().data(),
                          .numMetrics = wanted.names().size(), .maxNumOfRanges = 1,
                          .maxNumRangeTreeNodes = 1)
                   .counterDataSize);
  CUPTI_CALL(cuptiRangeProfilerCounterDataImageInitialize,
             CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
             .pRangeProfilerObject = profiler, .counterDataSize = counts.size(),
             .pCounterData = counts.data());
  CUPTI_CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
             .pRangeProfilerObject = profiler, .configSize = wanted.config().size(),
             .pConfig = wanted.config().data(), .counterDataImageSize = counts.size(),
             .pCounterDataImage = counts.data(), .range = CUPTI_UserRange,
             .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
             .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
  for (bool finished = false; !finished;) {
    CUPTI_CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
               .pRangeProfilerObject = profiler);
    prepare();
    wait();
    CUPTI_CALL(cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params,
               .pRangeProfilerObject = profiler, .pRangeName = "variant");
    work();
    CUPTI_CALL(cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params,
               .pRangeProfilerObject = profiler);
    finished = CUPTI_CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
                          .pRangeProfilerObject = profiler)
                   .isAllPassSubmitted != 0;
    wait();
  }
  CUPTI_CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
             .pRangeProfilerObject = profiler);
  return wanted.evaluate(counts);
}

}  // namespace gpuexp::backend::cuda

#else

namespace gpuexp::backend::cuda {

ChipMetrics metrics_on(const char*, const std::uint8_t*, const std::vector<std::string>&) {
  throw Unsupported(
      "this build lacks CUPTI's range profiler; build gpuexp with CUDA 12.6 or newer and its "
      "CUPTI");
}
Profiler::Profiler(const std::vector<std::string>& metrics) { metrics_on("", nullptr, metrics); }
std::vector<double> Profiler::read(const std::function<void()>&, const std::function<void()>&) {
  return {};
}

}  // namespace gpuexp::backend::cuda

#endif
