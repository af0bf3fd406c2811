// Range algorithms that C++20's library lacks.
#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

namespace gpuexp {

// Returns true if an item, or its `member`, equals `value`. text.h has the overloads for text.
template <class Range, class Member = std::identity>
  requires(!std::convertible_to<Range, std::string_view>)
bool contains(const Range& items, const auto& value, Member member = {}) {
  return std::ranges::find(items, value, member) != std::ranges::end(items);
}

// Returns a vector of what `convert`, a function or a member, gives for each item in turn.
auto collect(const auto& items, const auto& convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *std::begin(items)))>> converted;
  converted.reserve(std::size(items));
  for (const auto& item : items) converted.push_back(std::invoke(convert, item));
  return converted;
}

}  // namespace gpuexp
