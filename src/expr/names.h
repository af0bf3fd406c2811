// Checks the names in an expression before any parameter has a value.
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

// The context of an expression, which decides what the expression may contain.
enum class Use {
  number,
  value,     // a number or a bare word
  argument,  // a number, `null`, or a buffer with an optional offset
  contents,  // may use `i`, rand() and `buffer[index]`
  figure     // may use min, max and sum of a buffer
};

// Throws InputError at the first name that is not valid for `use`.
void check_names(const Expression& expression, Use use, const Names& names);

// Adds `advice` on a line of its own, unless the name is clearly a misspelling.
[[noreturn]] void refuse_name(const Expression& expression, const Term& term,
                              std::vector<std::string> known, std::string_view advice = "");

// Returns the value of the words `true` and `false`, which also serve as numbers.
std::optional<bool> truth_of(std::string_view word);
bool is_null(std::string_view word);

// Returns the size in bytes of an element type, or of a CUDA vector type such as `float4`.
std::optional<int> size_of_type(std::string_view word);

}  // namespace gpuexp::expr
