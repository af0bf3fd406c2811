#include "plan/point.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/handles.h"
#include "support/text.h"

namespace gpuexp::plan {

std::vector<std::span<const Call>> Variant::all_steps() const {
  if (!skipped.empty()) return {};
  std::vector<std::span<const Call>> all{calls};
  if (!checks_skipped.empty()) return all;
  if (!reference.empty()) all.emplace_back(reference);
  for (const Call& test : tests) all.emplace_back(&test, 1);
  return all;
}

std::int64_t memory_needed_bytes(const Point& point) {
  std::int64_t total = 0;
  for (std::size_t k = 0; k < point.buffers.size(); ++k) {
    const Buffer& buffer = point.buffers[k];
    const bool is_restored =
        point.buffers[declared_index(point.buffers, k)].init || !point.setup.empty();
    const bool is_checked = std::ranges::any_of(point.variants, [&](const Variant& variant) {
      return variant.rules[k].as != Rule::As::skip;
    });
    const int bytes_per_element =
        size_of(buffer.type) * (1 + (is_restored ? 1 : 0) + (is_checked ? 1 : 0));
    if (buffer.size > (INT64_MAX - total) / bytes_per_element) return INT64_MAX;
    total += buffer.size * bytes_per_element;
  }
  return total;
}

std::string describe(std::span<const Argument> arguments, std::span<const Buffer> buffers) {
  std::vector<std::string> parts;
  for (const Argument& argument : arguments) {
    if (const auto* pointer = std::get_if<Argument::Pointer>(&argument.value)) {
      const std::string address =
          buffers[pointer->buffer].name +
          (pointer->offset != 0 ? fmt::format(" + {}", pointer->offset) : "");
      parts.push_back(pointer->handle ? describe(*pointer->handle, address) : address);
    } else if (const auto* fields = std::get_if<Argument::Fields>(&argument.value)) {
      const std::string list = '[' + describe(*fields, buffers) + ']';
      parts.push_back(argument.around(list));
    } else if (const auto* whole = std::get_if<std::int64_t>(&argument.value)) {
      parts.push_back(std::to_string(*whole));
    } else if (const auto* real = std::get_if<double>(&argument.value)) {
      parts.push_back(fmt::format("{}", *real));
    } else {
      parts.emplace_back("null");
    }
  }
  return join(parts, ", ");
}

}  // namespace gpuexp::plan
