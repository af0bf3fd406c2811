// Splits PTX, or a line of a SASS listing, into statements. Even for malformed text, every
// statement lies within the text and overlaps no other.
#pragma once

#include <string_view>
#include <vector>

namespace gpuexp::backend::cuda {

struct Statement {
  enum class Kind { directive, label, instruction, open, close };
  Kind kind = Kind::directive;
  std::string_view text;   // including the semicolon or colon
  std::string_view guard;  // an instruction's predicate, if any: "%p1" or "!%p1"
  std::string_view word;   // the first word after the guard: "ld.global.f32" or ".reg"
  int depth = 0;           // number of braces that are open after this statement

  // Returns the text after `word`, split at the commas that are outside brackets.
  std::vector<std::string_view> operands() const;
};

std::vector<Statement> read_statements(std::string_view ptx);

// Returns the names and numbers in the text: "[%rd1+4]" has "%rd1" and "4".
std::vector<std::string_view> words_in(std::string_view text);

}  // namespace gpuexp::backend::cuda
