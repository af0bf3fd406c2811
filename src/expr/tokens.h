#pragma once

#include <string_view>
#include <vector>

#include "expr/element.h"
#include "support/error.h"

namespace gpuexp::expr {

inline constexpr std::string_view number_spellings =
    "write a number like 1000000, 1_000_000, 1e6, 2^20, 16 * 2^20 or 0.5";

struct Token {
  enum class Kind { number, name, word, symbol, end };
  Kind kind = Kind::end;
  std::string_view text;  // for a word, this includes the quotes
  int offset = 0;
  Number number;
};

// The last token has the kind `end`. A type of several words, such as `unsigned int`, is one name.
std::vector<Token> tokenise(std::string_view text, const Position& at);

}  // namespace gpuexp::expr
