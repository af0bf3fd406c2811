// An expression's syntax tree, which is parsed once and evaluated at every point.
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
    word,       // quoted text, which is never looked up as a name
    operation,  // `op` applied to the operands
    choice,     // `?:`; `&&` and `||` are lowered to it
    size_of,    // `sizeof(operand)`
    random,     // `op` is rand or randn; `number` counts the random calls before this call
    element,    // `name[operand]`
    aggregate   // `op(name)`: min, max, or add for sum
  };
  Kind kind = Kind::number;
  Op op = Op::whole;
  int offset = 0;          // the byte offset in the expression's text
  bool varies = false;     // the value depends on the element or on a buffer's contents
  bool has_point = false;  // a literal with a decimal point, which stays a real number
  Number number;
  std::string name;
  std::vector<Term> operands;
};

struct Expression {
  std::string text;
  Position at;
  std::shared_ptr<const Term> root;

  // Returns the term's position in the file.
  Position position_of(const Term& term) const;

  // Returns the names that the expression uses, including bare words.
  std::vector<std::string_view> names() const;
  bool is_name() const { return root->kind == Term::Kind::name; }
};

// Throws InputError.
Expression parse(std::string_view text, const Position& at);

// Returns an expression whose value is the text itself.
Expression literal_word(std::string_view text, const Position& at);

// Returns the position `offset` bytes into `text`, which starts at or just after `at`.
Position position_within(std::string_view text, Position at, std::size_t offset);

// Returns advice on what to write instead of text such as `1,000` or `32, 8`.
std::string comma_advice(std::string_view text);

bool is_identifier_character(char c);
bool is_identifier(std::string_view text);

}  // namespace gpuexp::expr
