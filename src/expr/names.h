// What an expression may mention, checked before any parameter has a value.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "expr/expression.h"

namespace gpuexp::expr {

inline constexpr std::array<std::string_view, 3> device_names{"sm_count", "l2_bytes", "warp_size"};

struct Names {
  std::set<std::string, std::less<>> params;
  std::vector<std::string> buffers;
};

// Where an expression stands.
enum class Use {
  number,
  value,     // a number or a bare word
  argument,  // a number, `null`, or a place in a buffer
  contents,  // may use `i`, rand() and `buffer[index]`
  figure     // may use min, max and sum of a buffer
};

// Throws InputError at the first name that means nothing there.
void check_names(const Expression& expression, Use use, const Names& names);

[[noreturn]] void refuse_name(const Expression& expression, const Term& term,
                              std::vector<std::string> known);

// `true` and `false`, which are words that count as numbers too.
std::optional<bool> truth_of(std::string_view word);
bool is_null(std::string_view word);

// Of an element type, or of a CUDA vector of one such as `float4`.
std::optional<int> size_of_type(std::string_view word);

}  // namespace gpuexp::expr
