#include "compile/source/tokens.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "support/files.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

// The length of `text` through the first `end` at or after `from`; all of it if there is none.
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

// Takes one line's tokens off the front of `text`.
std::vector<Token> take_line(std::string_view& text) {
  std::vector<Token> line;
  for (bool after_space = true; !text.empty();) {
    std::size_t length = 1;
    const bool after = std::exchange(after_space, true);
    if (text[0] == '\n') {
      text.remove_prefix(1);
      break;
    }
    if (text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
    } else if (text.starts_with("/*")) {
      length = length_through(text, "*/", 2);
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      length = token_length(text);
      line.push_back({std::string(text.substr(0, length)), after});
      after_space = false;
    }
    text.remove_prefix(length);
  }
  return line;
}

// Takes the lines of an `#if 0` off the front of `text`, up to its `#else` or `#endif`.
void skip_disabled(std::string_view& text) {
  for (int depth = 1; depth > 0 && !text.empty();) {
    const std::vector<Token> line = take_line(text);
    if (line.size() < 2 || line[0] != "#") continue;
    const std::string& word = line[1].text;
    if (word.starts_with("if")) ++depth;
    if (word == "endif" || (depth == 1 && word.starts_with("el"))) --depth;
  }
}

struct Reader {
  const std::vector<fs::path>& include_directories;
  std::set<fs::path> seen;
  std::vector<Token> tokens;
  int directives = 0;

  void read(const fs::path& file) {
    const std::string joined = replace_all(replace_all(read_file(file), "\\\r\n", ""), "\\\n", "");
    if (!seen.insert(fs::weakly_canonical(file)).second) return;
    std::string_view text = joined;
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    while (!text.empty()) {
      std::vector<Token> line = take_line(text);
      const int directive = !line.empty() && line[0] == "#" ? ++directives : 0;
      for (Token& token : line) token.directive = directive;
      tokens.insert(tokens.end(), line.begin(), line.end());
      if (directive == 0 || line.size() != 3) continue;
      const std::string& operand = line[2].text;
      if (line[1] == "if" && operand == "0") skip_disabled(text);
      if (line[1] == "include" && operand.starts_with('"')) {
        include(operand.substr(1, operand.size() - 2), file.parent_path());
      }
    }
  }

  void include(const std::string& name, const fs::path& beside) {
    std::vector<fs::path> folders{beside};
    folders.insert(folders.end(), include_directories.begin(), include_directories.end());
    const auto found = std::ranges::find_if(folders, [&](const fs::path& folder) {
      std::error_code not_there;
      return fs::is_regular_file(folder / name, not_there);
    });
    if (found != folders.end()) read(*found / name);
  }
};

}  // namespace

std::size_t token_length(std::string_view text) {
  constexpr std::array marks{"...", "::", "->", "++", "--", "==", "!=", "<=", ">=", "+=",
                             "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "&&", "||"};
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (is_word_character(text[0])) return word_length(text);
  for (const std::string_view mark : marks) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 1;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

std::vector<Token> read_tokens(const fs::path& file,
                               const std::vector<fs::path>& include_directories) {
  Reader reader{include_directories};
  reader.read(file);
  return std::move(reader.tokens);
}

}  // namespace gpuexp::compile
