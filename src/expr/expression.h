// An expression's text as a tree, parsed once and evaluated at every point.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "expr/arithmetic.h"
#include "support/error.h"

namespace gpuexp::expr {

inline constexpr std::size_t max_characters = 4096;
inline constexpr int max_nesting = 64;

struct Term {
  enum class Kind {
    number,
    name,
    word,       // in quotes, so never a name
    operation,  // `op` of the operands
    choice,     // `?:`, and what `&&` and `||` become
    size_of,    // of its one operand
    random,     // `op` says which, and `number` counts the calls before it
    element,    // `name[operand]`
    aggregate   // `op(name)`: min, max, or add for sum
  };
  Kind kind = Kind::number;
  Op op = Op::whole;
  int offset = 0;          // in the text
  bool varies = false;     // from element to element, or with what a buffer holds
  bool has_point = false;  // written as `2.0` is, which asks for a real number
  Number number;
  std::string name;
  std::vector<Term> operands;
};

struct Expression {
  std::string text;
  Position at;
  std::shared_ptr<const Term> root;

  // Where the term stands in the file.
  Position position_of(const Term& term) const;

  // The names that it uses, bare words among them.
  std::vector<std::string_view> names() const;
  bool is_name() const { return root->kind == Term::Kind::name; }
};

// Throws InputError.
Expression parse(std::string_view text, const Position& at);

// An expression whose value is the text itself.
Expression literal_word(std::string_view text, const Position& at);

// The place `offset` bytes into `text`, which stands at or just after `at`.
Position position_within(std::string_view text, Position at, std::size_t offset);

// What to write in place of text such as `1,000` or `32, 8`.
std::string comma_advice(std::string_view text);

bool is_identifier_character(char c);
bool is_identifier(std::string_view text);

}  // namespace gpuexp::expr
