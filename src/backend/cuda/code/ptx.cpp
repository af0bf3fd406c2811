#include "backend/cuda/code/ptx.h"

#include <algorithm>
#include <cctype>

#include "support/cpp_tokens.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

bool is_in_name(char c) { return is_alphanumeric(c) || c == '_' || c == '$' || c == '%'; }

// Returns the text without its leading white space and comments.
std::string_view skip_space(std::string_view text) {
  while (!text.empty() && text[0] != '"') {
    const bool is_space = std::isspace(static_cast<unsigned char>(text[0])) != 0;
    if (!is_space && comment_or_string_length(text) == 0) break;
    text.remove_prefix(is_space ? 1 : comment_or_string_length(text));
  }
  return text;
}

// Returns the index of the first of `characters` outside comments and strings, or text.size().
std::size_t find_in_code(std::string_view text, std::string_view characters) {
  std::size_t at = 0;
  while (at < text.size() && !contains(characters, text[at]))
    at += std::max<std::size_t>(comment_or_string_length(text.substr(at)), 1);
  return at;
}

std::string_view first_word(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size()) {
    const bool has_colons = text.substr(end).starts_with("::");
    if (!has_colons && !is_in_name(text[end]) && text[end] != '.') break;
    end += has_colons ? 2 : 1;
  }
  return text.substr(0, end);
}

// Inline assembly may put spaces inside an opcode: "st.global .f32".
std::string_view opcode_of(std::string_view text) {
  std::string_view opcode = first_word(text);
  for (std::string_view rest; (rest = skip_space(text.substr(opcode.size()))).starts_with('.');)
    opcode = text.substr(0, text.size() - rest.size() + first_word(rest).size());
  return opcode;
}

Statement first_statement(std::string_view text) {
  using Kind = Statement::Kind;
  if (text[0] == '{' || text[0] == '}')
    return {text[0] == '{' ? Kind::open : Kind::close, text.substr(0, 1)};
  const std::string_view word = first_word(text);
  if (text[0] == '.') {
    // These directives end with their line, and have no semicolon.
    if (is_any(word, {".loc", ".file", ".version", ".target", ".address_size", ".b8", ".b16",
                      ".b32", ".b64"}))
      return {Kind::directive, text.substr(0, find_in_code(text, "\n")), {}, word};
    // A brace starts a body, unless it follows `=` and so starts a variable's initialiser.
    const std::size_t end = find_in_code(text, ";{=");
    const bool has_body = text.substr(end).starts_with('{');
    return {
        Kind::directive, text.substr(0, has_body ? end : find_in_code(text, ";") + 1), {}, word};
  }
  const std::string_view rest = skip_space(text.substr(word.size()));
  if (rest.starts_with(':'))
    return {Kind::label, text.substr(0, text.size() - rest.size() + 1), {}, word};
  Statement instruction{Kind::instruction, text.substr(0, find_in_code(text, ";") + 1)};
  instruction.word = opcode_of(instruction.text);
  if (text[0] == '@') {
    const std::string_view after = skip_space(instruction.text.substr(1));
    const std::string_view name = skip_space(after.substr(after.starts_with('!') ? 1 : 0));
    instruction.guard = after.substr(0, after.size() - name.size() + first_word(name).size());
    instruction.word = opcode_of(skip_space(after.substr(instruction.guard.size())));
  }
  return instruction;
}

}  // namespace

std::vector<std::string_view> Statement::operands() const {
  std::vector<std::string_view> all;
  if (word.empty()) return all;
  std::string_view rest = text.substr(word.data() - text.data() + word.size());
  while (!(rest = skip_space(rest)).empty()) {
    std::size_t end = 0;
    for (int brackets = 0; (end += find_in_code(rest.substr(end), ",;[]{}()")) < rest.size();
         ++end) {
      const char c = rest[end];
      if (brackets == 0 && (c == ',' || c == ';')) break;
      brackets += c == '[' || c == '{' || c == '(' ? 1 : c == ',' || c == ';' ? 0 : -1;
    }
    if (end > 0) all.push_back(trim(rest.substr(0, end)));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return all;
}

std::vector<Statement> read_statements(std::string_view ptx) {
  std::vector<Statement> statements;
  for (int depth = 0; !(ptx = skip_space(ptx)).empty();) {
    Statement& statement = statements.emplace_back(first_statement(ptx));
    statement.depth = depth = std::max(0, depth + int(ptx[0] == '{') - int(ptx[0] == '}'));
    ptx.remove_prefix(statement.text.size());
  }
  return statements;
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t length = std::ranges::find_if_not(text, is_in_name) - text.begin();
    if (length > 0) words.push_back(text.substr(0, length));
    text.remove_prefix(std::max({length, comment_or_string_length(text), std::size_t{1}}));
  }
  return words;
}

}  // namespace gpuexp::backend::cuda
