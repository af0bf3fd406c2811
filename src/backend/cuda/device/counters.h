#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

struct CUpti_Profiler_Host_Object;
struct CUpti_RangeProfiler_Object;

namespace gpuexp::backend::cuda {

struct ChipMetrics {
  CUpti_Profiler_Host_Object* host =
      nullptr;                     // holds the metrics, and lasts until the process ends
  std::vector<std::string> names;  // each metric's name on this chip, or empty if it lacks one
};

// Needs no GPU. `available` is CUPTI's image of the counters that may be used, or null for all.
ChipMetrics metrics_on(const char* chip, const std::uint8_t* available,
                       const std::vector<std::string>& metrics);

// CUPTI's range profiler on the current GPU. Nothing should be timed while one exists. Everything
// here throws Unsupported, saying how to allow counters, or InputError for a metric the GPU lacks.
class Profiler {
 public:
  // A process can ask for one list of metrics only.
  explicit Profiler(const std::vector<std::string>& metrics);

  // Reads the metrics over all that `work` runs, calling `prepare` and then `work` once for each
  // pass that they need. A default metric that the GPU lacks reads NaN.
  std::vector<double> read(const std::function<void()>& prepare, const std::function<void()>& work);

 private:
  class Metrics;
  Metrics* metrics_ = nullptr;
  std::shared_ptr<CUpti_RangeProfiler_Object> profiler_;
};

}  // namespace gpuexp::backend::cuda
