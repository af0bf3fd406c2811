#include "backend/cuda/code/ptx.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%';
}

// The length of the comment or string that the text starts with, or 0.
std::size_t aside_length(std::string_view text) {
  const auto up_to = [&](std::string_view end, std::size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return up_to("*/", 2);
  return text.starts_with('"') ? up_to("\"", 1) : 0;
}

// Without the spaces and comments that it starts with.
std::string_view from_next_word(std::string_view text) {
  while (!text.empty() && text[0] != '"') {
    const bool is_space = std::isspace(static_cast<unsigned char>(text[0])) != 0;
    if (!is_space && aside_length(text) == 0) break;
    text.remove_prefix(is_space ? 1 : aside_length(text));
  }
  return text;
}

// Where the first of those characters stands, outside comments and strings; else the end.
std::size_t find_plain(std::string_view text, std::string_view characters) {
  std::size_t at = 0;
  while (at < text.size() && characters.find(text[at]) == std::string_view::npos)
    at += std::max<std::size_t>(aside_length(text.substr(at)), 1);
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

// Inline assembly may space its parts out: "st.global .f32".
std::string_view opcode_of(std::string_view text) {
  std::string_view opcode = first_word(text);
  for (std::string_view rest; (rest = from_next_word(text.substr(opcode.size()))).starts_with('.');)
    opcode = text.substr(0, text.size() - rest.size() + first_word(rest).size());
  return opcode;
}

Statement first_statement(std::string_view text) {
  using Kind = Statement::Kind;
  if (text[0] == '{' || text[0] == '}')
    return {text[0] == '{' ? Kind::open : Kind::close, text.substr(0, 1)};
  const std::string_view word = first_word(text);
  if (text[0] == '.') {
    constexpr std::array one_line{".loc", ".file", ".version", ".target", ".address_size",
                                  ".b8",  ".b16",  ".b32",     ".b64"};
    if (std::ranges::count(one_line, word) > 0)
      return {Kind::directive, text.substr(0, find_plain(text, "\n")), {}, word};
    // A brace starts a body, unless it starts a variable's contents.
    const std::size_t end = find_plain(text, ";{=");
    const bool has_body = text.substr(end).starts_with('{');
    return {Kind::directive, text.substr(0, has_body ? end : find_plain(text, ";") + 1), {}, word};
  }
  const std::string_view rest = from_next_word(text.substr(word.size()));
  if (rest.starts_with(':'))
    return {Kind::label, text.substr(0, text.size() - rest.size() + 1), {}, word};
  Statement instruction{Kind::instruction, text.substr(0, find_plain(text, ";") + 1)};
  instruction.word = opcode_of(instruction.text);
  if (text[0] == '@') {
    const std::string_view after = from_next_word(instruction.text.substr(1));
    const std::string_view name = from_next_word(after.substr(after.starts_with('!') ? 1 : 0));
    instruction.guard = after.substr(0, after.size() - name.size() + first_word(name).size());
    instruction.word = opcode_of(from_next_word(after.substr(instruction.guard.size())));
  }
  return instruction;
}

}  // namespace

std::vector<std::string_view> Statement::operands() const {
  std::vector<std::string_view> all;
  if (word.empty()) return all;
  std::string_view rest = text.substr(word.data() - text.data() + word.size());
  while (!(rest = from_next_word(rest)).empty()) {
    std::size_t end = 0;
    for (int depth = 0; (end += find_plain(rest.substr(end), ",;[]{}()")) < rest.size(); ++end) {
      const char c = rest[end];
      if (depth == 0 && (c == ',' || c == ';')) break;
      depth += c == '[' || c == '{' || c == '(' ? 1 : c == ',' || c == ';' ? 0 : -1;
    }
    if (end > 0) all.push_back(trim(rest.substr(0, end)));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return all;
}

std::vector<Statement> read_statements(std::string_view ptx) {
  std::vector<Statement> statements;
  while (!(ptx = from_next_word(ptx)).empty())
    ptx.remove_prefix(statements.emplace_back(first_statement(ptx)).text.size());
  return statements;
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t length = std::ranges::find_if_not(text, is_in_name) - text.begin();
    if (length > 0) words.push_back(text.substr(0, length));
    text.remove_prefix(std::max({length, aside_length(text), std::size_t{1}}));
  }
  return words;
}

}  // namespace gpuexp::backend::cuda
