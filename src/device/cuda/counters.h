#pragma once

#include <functional>
#include <string>
#include <vector>

namespace gpuexp::device::cuda {

// Reads the metrics over all that `work` runs on the current GPU, calling `prepare` and then `work`
// once for each pass that they need. Throws Unsupported, saying how to allow counters, or
// InputError for a metric that this GPU lacks.
std::vector<double> read_counters(const std::vector<std::string>& metrics,
                                  const std::function<void()>& prepare,
                                  const std::function<void()>& work);

}  // namespace gpuexp::device::cuda
