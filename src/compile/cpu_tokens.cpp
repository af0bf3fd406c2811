#include "compile/cpu_tokens.h"

#include <algorithm>
#include <cctype>

#include "compile/toolchain.h"

namespace gpuexp::compile {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

// A line marker reads `# 12 "file" 1 3`, where the flag 3 means a system header.
bool enters_users_file(std::string_view marker) {
  const std::size_t open = marker.find('"');
  const std::size_t close = marker.rfind('"');
  return marker.find('3', close) == npos &&
         marker.substr(open + 1, close - open - 1) != wrapper_file;
}

std::size_t raw_string_length(std::string_view text, std::size_t quote) {
  const std::string_view delimiter = text.substr(quote + 1, text.find('(') - quote - 1);
  const std::string end = ')' + std::string(delimiter) + '"';
  return std::min(text.find(end), text.size()) + end.size();
}

// May pass the end of a text that is cut short.
std::size_t token_length(std::string_view text) {
  const auto at = [&](std::size_t i) { return i < text.size() ? text[i] : '\n'; };
  const char first = text.front();
  std::size_t n = 1;
  if (is_in_name(first)) {
    while (is_in_name(at(n)) || (is_digit(first) && at(n) == '\'')) ++n;
    return at(n) == '"' && at(n - 1) == 'R' ? raw_string_length(text, n) : n;
  }
  if (first == '"' || first == '\'') {
    while (at(n) != first && at(n) != '\n') n += at(n) == '\\' ? 2 : 1;
    return n + 1;
  }
  for (const std::string_view joined : {"<<<", "<<=", ">>=", "<<", "::", "->"}) {
    if (text.starts_with(joined)) return joined.size();
  }
  return at(1) == '=' && std::string_view("<>=!+-*/%&|^").find(first) != npos ? 2 : 1;
}

}  // namespace

Tokens::Tokens(std::string_view preprocessed) : text_(preprocessed) {
  std::vector<std::size_t> open;
  bool in_users_file = false;
  for (std::string_view rest = text_; !rest.empty();) {
    std::size_t length = 1;
    if (rest.front() == '#' || !in_users_file) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      if (line.starts_with("# ")) in_users_file = enters_users_file(line);
      length += line.size();
    } else if (std::isspace(static_cast<unsigned char>(rest.front())) == 0) {
      length = token_length(rest);
      const char c = rest.front();
      if (c == '(' || c == '[' || c == '{') open.push_back(size());
      if ((c == ')' || c == ']' || c == '}') && !open.empty()) {
        tokens_[open.back()].closing = size();
        open.pop_back();
      }
      tokens_.push_back({rest.substr(0, length), size()});
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
}

bool Tokens::is_name(std::size_t i) const {
  return i < size() && is_in_name(tokens_[i].text.front()) && !is_digit(tokens_[i].text.front());
}

std::size_t Tokens::find(std::string_view text, std::size_t begin, std::size_t end) const {
  for (std::size_t i = begin; i < end; i = closing(i) + 1) {
    if ((*this)[i] == text) return i;
  }
  return end;
}

bool Tokens::contains(std::string_view text, std::size_t begin, std::size_t end) const {
  for (std::size_t i = begin; i < end; ++i) {
    if ((*this)[i] == text) return true;
  }
  return false;
}

void Tokens::append(std::size_t i, std::string_view text) {
  replace(i, tokens_[i].edited.value_or(std::string(tokens_[i].text)) + std::string(text));
}

void Tokens::erase(std::size_t begin, std::size_t end) {
  for (std::size_t i = begin; i < std::min(end, size()); ++i) {
    replace(i, std::string(std::ranges::count(tokens_[i].text, '\n'), '\n'));
  }
}

std::string Tokens::edited_text() const {
  std::string result;
  const char* copied = text_.data();
  for (const Token& token : tokens_) {
    if (!token.edited) continue;
    result.append(copied, token.text.data()).append(*token.edited);
    copied = token.text.data() + token.text.size();
  }
  return result.append(copied, text_.data() + text_.size());
}

}  // namespace gpuexp::compile
