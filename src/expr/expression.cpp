#include "expr/expression.h"

#include <algorithm>

#include "support/text.h"

namespace gpuexp::expr {
namespace {

void collect_names(const Term& term, std::vector<std::string_view>& names) {
  if (term.kind == Term::Kind::name) names.emplace_back(term.name);
  for (const Term& operand : term.operands) collect_names(operand, names);
}

}  // namespace

Position Expression::position_of(const Term& term) const {
  return position_within(text, at, term.offset);
}

std::vector<std::string_view> Expression::names() const {
  std::vector<std::string_view> found;
  collect_names(*root, found);
  return found;
}

Expression literal_word(std::string_view text, const Position& at) {
  const Term word{.kind = Term::Kind::word, .name = std::string(text)};
  return {word.name, at, std::make_shared<Term>(word)};
}

Position position_within(std::string_view text, Position at, std::size_t offset) {
  if (!at.document) return at;
  const auto lines = split(at.document->text, '\n');
  if (at.line < 1 || static_cast<std::size_t>(at.line) > lines.size()) return at;
  // Text with escapes or line breaks is not found, so the position then stays at its start.
  const std::size_t start = lines[at.line - 1].find(text, at.column - 1);
  if (start != std::string_view::npos) at.column = static_cast<int>(start + offset + 1);
  return at;
}

bool is_identifier_character(char c) { return c == '_' || is_alphanumeric(c); }

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_identifier_character);
}

}  // namespace gpuexp::expr
