// Defines how each value is spelled in files, tables and messages.
#pragma once

#include <string>
#include <string_view>

#include "core_types/experiment_types.h"

namespace gpuexp {

// The names are in the order of their enums.
constexpr std::array<std::string_view, 3> names_of(Cache) { return {"cold", "warm", "loop"}; }
constexpr std::array<std::string_view, 3> names_of(Relation) {
  return {"faster", "slower", "same"};
}
constexpr std::array<std::string_view, 6> names_of(Status) {
  return {"ok", "skipped", "wrong", "crashed", "timeout", "compile_error"};
}

template <class Enum>
auto name_of(Enum value) -> typename decltype(names_of(value))::value_type {
  return names_of(value).at(static_cast<int>(value));
}

std::string to_string(const Value& value);    // the shortest text that round-trips
std::string to_string(const Params& params);  // "n = 2^24, block = 256"
std::string to_string(const Dim3& size);      // "32x8x1"

// Returns an error message if the grid is not a multiple of the cluster, or "".
std::string cluster_error(const Dim3& grid, const Dim3& cluster);

std::string to_string(const Launch& launch);  // "grid 4x1x1, block 32x8x1, shared 64 B"

// Like `to_string`, but a large power of two reads "2^24".
std::string to_short_string(const Value& value);

}  // namespace gpuexp
