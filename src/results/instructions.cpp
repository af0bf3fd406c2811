#include "results/instructions.h"

#include <set>

namespace gpuexp::results {

std::optional<Instructions> instructions_of(const Row& row) {
  if (row.kernels.empty()) return {};
  Instructions all;
  std::set<std::string_view> seen;
  for (const KernelInfo& kernel : row.kernels) {
    if (!kernel.code || kernel.code->read_from.empty()) return {};
    if (!seen.insert(kernel.code->hash).second) continue;
    for (const auto& [kind, count] : kernel.code->instructions) all[kind] += count;
  }
  return all;
}

std::string unit_in_use(const Row& row) {
  std::set<std::string> tensor;
  std::set<std::string> plain;
  for (const auto& [kind, count] : instructions_of(row).value_or(Instructions())) {
    const std::string type = kind.substr(kind.rfind(' ') + 1);
    if (kind.starts_with("tensor ")) tensor.insert(type + " tensor");
    if (kind.starts_with("arithmetic ")) plain.insert(type);
  }
  const std::set<std::string>& units = tensor.empty() ? plain : tensor;
  return units.size() == 1 ? *units.begin() : "";
}

}  // namespace gpuexp::results
