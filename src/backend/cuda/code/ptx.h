// PTX, cut into statements. Whatever the text, each lies within it, and none overlaps another.
#pragma once

#include <string_view>
#include <vector>

namespace gpuexp::backend::cuda {

struct Statement {
  enum class Kind { directive, label, instruction, open, close };
  Kind kind = Kind::directive;
  std::string_view text;   // with its semicolon or colon
  std::string_view guard;  // of an instruction: "%p1" or "!%p1", if it has one
  std::string_view word;   // its first, after any guard: "ld.global.f32", or ".reg"

  // What follows the word, cut at those commas that no bracket encloses.
  std::vector<std::string_view> operands() const;
};

std::vector<Statement> read_statements(std::string_view ptx);

// The names and numbers in some text: "[%rd1+4]" has "%rd1" and "4".
std::vector<std::string_view> words_in(std::string_view text);

}  // namespace gpuexp::backend::cuda
