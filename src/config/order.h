// Sorts a map's entries by their dependencies, since programs that write YAML often sort the keys.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace gpuexp::config {

// Moves each item down to just after its last dependency; `dependencies` holds each item's as
// indices. Returns how many items were sorted. The rest depend on a cycle, and come last.
template <class Item>
std::size_t sort_by_dependencies(std::vector<Item>& items,
                                 const std::vector<std::vector<std::size_t>>& dependencies) {
  std::vector<Item> ordered;
  std::vector<bool> placed(items.size());
  const auto is_placed = [&](std::size_t k) -> bool { return placed[k]; };
  for (std::size_t k = 0; k < items.size(); ++k) {
    if (placed[k] || !std::ranges::all_of(dependencies[k], is_placed)) continue;
    placed[k] = true;
    ordered.push_back(std::move(items[k]));
    k = -1;  // start again, since an earlier item may depend on this item
  }
  const std::size_t in_order = ordered.size();
  for (std::size_t k = 0; k < items.size(); ++k) {
    if (!placed[k]) ordered.push_back(std::move(items[k]));
  }
  items = std::move(ordered);
  return in_order;
}

}  // namespace gpuexp::config
