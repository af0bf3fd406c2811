// This tokeniser reads all C++ text: sources, preprocessor output, names and demangled symbols.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp {

struct Token {
  std::string text;        // A string keeps its quotes. `>>` is two tokens, and `<<` is one.
  std::size_t offset = 0;  // position in the tokenised text
  bool after_space = false;
  int directive = 0;  // 0 in code. init::read_tokens gives each preprocessor line its own number.
  bool operator==(std::string_view other) const { return text == other; }
};
using Tokens = std::span<const Token>;
using Spellings = std::initializer_list<std::string_view>;

// Both functions drop comments. `tokenize_line` starts at `offset`, and moves it to the next line.
std::vector<Token> tokenize(std::string_view text);
std::vector<Token> tokenize_line(std::string_view text, std::size_t& offset);

// Returns the length of the comment or string at the start of `text`, or 0.
std::size_t comment_or_string_length(std::string_view text);

bool is_identifier(std::string_view text);
bool is_assignment(std::string_view text);  // true for `=`, `+=`, `<<=` and so on
bool is_any(std::string_view text, Spellings spellings);

// Returns the tokens on one line, with a single space where the source has white space.
std::string text_of(Tokens tokens);

// Returns the index of the first token spelled `text`, or tokens.size().
std::size_t index_of(Tokens tokens, std::string_view text);
bool has_sequence(Tokens tokens, Spellings sequence);

// Returns the index of the bracket that closes the `(`, `[` or `{` at `at`, or tokens.size() if it
// is never closed. Any other token closes itself.
std::size_t closing_bracket(Tokens tokens, std::size_t at);

// A `<` is taken to open template arguments if it follows a name, and to compare otherwise.
bool opens_template_arguments(Tokens tokens, std::size_t at);

// A list of parameters or template arguments. `tokens` starts just after the opening bracket.
struct TokenList {
  explicit TokenList(Tokens tokens);
  std::vector<Tokens> items;
  std::size_t end = 0;  // index of the closing `)` or `>`, or tokens.size()
};

}  // namespace gpuexp
