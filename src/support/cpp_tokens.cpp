#include "support/cpp_tokens.h"

#include <algorithm>
#include <cctype>
#include <iterator>

#include "support/text.h"

namespace gpuexp {
namespace {

bool is_word_character(char c) {
  return is_alphanumeric(c) || c == '_' || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

// Returns the length through the first `end` at or after `from`, or the length of the whole text.
std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

// An unclosed quote, as in `#error don't`, ends with its line.
std::size_t quoted_length(std::string_view text) {
  std::size_t at = 1;
  for (; at < text.size() && text[at] != '\n'; at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == text[0]) return at + 1;
  }
  return std::min(at, text.size());
}

std::size_t word_length(std::string_view text) {
  const auto continues = [&](char c) {
    return is_word_character(c) || (is_digit(text[0]) && (c == '.' || c == '\''));
  };
  const std::size_t length = std::ranges::find_if_not(text, continues) - text.begin();
  const bool raw_string = text.substr(length - 1).starts_with("R\"") && length <= 3;
  if (!raw_string) return length;
  const std::size_t open = text.find('(', length);
  const std::string end = ")" + std::string(text.substr(length + 1, open - length - 1)) + '"';
  return length_through(text, end, open);
}

std::size_t token_length(std::string_view text) {
  if (const std::size_t length = comment_or_string_length(text)) return length;
  if (text[0] == '\'') return quoted_length(text);
  if (is_word_character(text[0])) return word_length(text);
  for (const std::string_view mark :
       {"...", "<<=", ">>=", "<<", "::", "->", "++", "--", "==", "!=", "<=",
        ">=",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "&&", "||"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 1;
}

}  // namespace

std::size_t comment_or_string_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  return text.starts_with('"') ? quoted_length(text) : 0;
}

std::vector<Token> tokenize_line(std::string_view text, std::size_t& offset) {
  std::vector<Token> line;
  for (bool after_space = true; offset < text.size();) {
    const std::string_view token = text.substr(offset, token_length(text.substr(offset)));
    const bool is_space = std::isspace(static_cast<unsigned char>(token[0])) != 0 ||
                          token.starts_with("//") || token.starts_with("/*");
    if (!is_space) line.push_back({std::string(token), offset, after_space});
    after_space = is_space;
    offset += token.size();
    if (token == "\n") break;
  }
  return line;
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  for (std::size_t offset = 0; offset < text.size();)
    std::ranges::move(tokenize_line(text, offset), std::back_inserter(tokens));
  return tokens;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

bool is_assignment(std::string_view text) {
  return text.ends_with('=') && !is_any(text, {"==", "!=", "<=", ">="});
}

bool is_any(std::string_view text, Spellings spellings) { return contains(spellings, text); }

std::string text_of(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    const bool tight = text.empty() || text.ends_with('(') || is_any(token.text, {")", ","});
    if (!tight && (token.after_space || text.ends_with(','))) text += ' ';
    text += token.text;
  }
  return text;
}

std::size_t index_of(Tokens tokens, std::string_view text) {
  return std::ranges::find(tokens, text, &Token::text) - tokens.begin();
}

bool has_sequence(Tokens tokens, Spellings sequence) {
  return !std::ranges::search(tokens, sequence, {}, &Token::text).empty();
}

std::size_t closing_bracket(Tokens tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size(); ++at) {
    const char c = tokens[at].text[0];
    depth += int(c == '(' || c == '[' || c == '{') - int(c == ')' || c == ']' || c == '}');
    if (depth <= 0) break;
  }
  return at;
}

bool opens_template_arguments(Tokens tokens, std::size_t at) {
  return at > 0 && tokens[at] == "<" && is_identifier(tokens[at - 1].text);
}

TokenList::TokenList(Tokens tokens) {
  std::size_t start = 0;
  for (int angles = 0; end < tokens.size() && tokens[end] != ")";) {
    if (opens_template_arguments(tokens, end)) ++angles;
    if (tokens[end] == ">" && --angles < 0) break;
    if (tokens[end] == "," && angles == 0) {
      items.push_back(tokens.subspan(start, end - start));
      start = end + 1;
    }
    end = std::min(closing_bracket(tokens, end) + 1, tokens.size());
  }
  if (end > 0) items.push_back(tokens.subspan(start, end - start));
}

}  // namespace gpuexp
