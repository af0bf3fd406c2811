#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace gpuexp {

// Returns the number of cores that this process may use.
inline std::size_t core_count() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return std::max(CPU_COUNT(&cores), 1);
}

// Calls `work` with each index below `count`, on all cores. If a call throws, no more calls start
// and the exception propagates.
template <class Work>
void parallel_for(std::size_t count, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&] {
    try {
      for (std::size_t i = 0; (i = next++) < count;) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads(std::min(count, core_count()));
  for (auto& thread : threads) thread = std::async(std::launch::async, drain);
  for (auto& thread : threads) thread.get();
}

}  // namespace gpuexp
