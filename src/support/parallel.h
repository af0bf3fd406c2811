#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace gpuexp {

// Calls `work` with each index below `count`, on the cores that this process may use. If a call
// throws, no more are started and its exception passes on.
template <class Work>
void parallel_for(std::size_t count, const Work& work) {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  std::atomic<std::size_t> next = 0;
  const auto drain = [&] {
    try {
      for (std::size_t i = 0; (i = next++) < count;) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads(
      std::min<std::size_t>(count, std::max(CPU_COUNT(&cores), 1)));
  for (auto& thread : threads) thread = std::async(std::launch::async, drain);
  for (auto& thread : threads) thread.get();
}

}  // namespace gpuexp
