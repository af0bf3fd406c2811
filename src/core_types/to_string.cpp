#include "core_types/to_string.h"

#include <fmt/core.h>

#include <bit>

namespace gpuexp {

std::string to_string(const Value& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

std::string to_short_string(const Value& value) {
  const auto* whole = std::get_if<std::int64_t>(&value);
  if (whole != nullptr && *whole > 8192 && std::has_single_bit<std::uint64_t>(*whole)) {
    return fmt::format("2^{}", std::countr_zero<std::uint64_t>(*whole));
  }
  return to_string(value);
}

std::string to_string(const Params& params) {
  std::string text;
  for (const auto& [name, value] : params) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, to_short_string(value));
  }
  return text;
}

std::string to_string(const Dim3& size) {
  return fmt::format("{}x{}x{}", size[0], size[1], size[2]);
}

std::string to_string(const Launch& launch) {
  std::string text =
      fmt::format("grid {}, block {}", to_string(launch.grid), to_string(launch.block));
  if (launch.cluster) text += ", cluster " + to_string(*launch.cluster);
  if (launch.shared_bytes > 0) text += fmt::format(", shared {} B", launch.shared_bytes);
  return launch.cooperative ? text + ", cooperative" : text;
}

std::string cluster_error(const Dim3& grid, const Dim3& cluster) {
  for (std::size_t k = 0; k < grid.size(); ++k) {
    if (grid[k] % cluster[k] == 0) continue;
    return fmt::format(
        "round the `grid` up to whole clusters: its {} blocks in {} are no multiple of the "
        "cluster's {}",
        grid[k], "xyz"[k], cluster[k]);
  }
  return {};
}

}  // namespace gpuexp
