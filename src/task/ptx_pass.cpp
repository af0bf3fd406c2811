#include "task/ptx_pass.h"

#include "support/cpp_tokens.h"

namespace gpuexp {

std::optional<std::string> approximation_of(std::string_view function) {
  if (function.ends_with('f')) function.remove_suffix(1);
  if (!is_any(function, {"pow", "exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan",
                         "sincos", "tanh"}))
    return std::nullopt;
  return "__" + std::string(function) + 'f';
}

}  // namespace gpuexp
