#include "results/launches.h"

#include <algorithm>
#include <utility>

#include "results/judge.h"
#include "support/hash.h"

namespace gpuexp::results {

std::size_t launches_of(const Row& row) {
  std::size_t launches = 0;
  for (const KernelInfo& kernel : row.kernels) launches += 1 + kernel.repeats;
  return launches;
}

void fold_launches(Row& row) {
  constexpr std::size_t max_listed = 8;
  if (row.kernels.size() <= max_listed) return;
  const std::string all_runs = hash_of(run_key(row));
  const auto identity = [](const KernelInfo& k) {
    return std::pair(k.name, k.code ? k.code->hash : "");
  };
  const auto threads = [](const KernelInfo& k) {
    return 1.0 * volume(k.launch.grid) * volume(k.launch.block);
  };
  for (KernelInfo& kernel : std::exchange(row.kernels, {})) {
    const auto known = std::ranges::find(row.kernels, identity(kernel), identity);
    if (known == row.kernels.end()) {
      row.kernels.push_back(std::move(kernel));
      continue;
    }
    const std::int64_t repeats = known->repeats + 1;
    if (threads(kernel) > threads(*known)) *known = std::move(kernel);
    known->repeats = repeats;
  }
  for (KernelInfo& kernel : row.kernels) {  // `run_key` must still tell the rows apart
    if (kernel.repeats > 0 && row.host_code.empty()) kernel.arguments = all_runs;
  }
}

}  // namespace gpuexp::results
