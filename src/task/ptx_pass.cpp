#include "task/ptx_pass.h"

#include "support/cpp_tokens.h"

namespace gpuexp {

bool is_plain_addition(std::string_view opcode) {
  const std::size_t add = opcode.find(".add.");
  return add != opcode.npos && is_any(opcode.substr(add + 5), {"f32", "f64", "s32", "u32", "u64"});
}

std::optional<std::string> approximation_of(std::string_view function) {
  if (function.ends_with('f')) function.remove_suffix(1);
  if (!is_any(function, {"pow", "exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan",
                         "sincos", "tanh"}))
    return std::nullopt;
  return "__" + std::string(function) + 'f';
}

}  // namespace gpuexp
