#include "init/tokens.h"

#include <map>

#include "support/text.h"

namespace gpuexp::init {
namespace {

// Moves `offset` past the lines of an `#if 0`, through its `#else` or `#endif`.
void skip_disabled(std::string_view text, std::size_t& offset) {
  for (int depth = 1; depth > 0 && offset < text.size();) {
    const std::vector<Token> line = tokenize_line(text, offset);
    if (line.size() < 2 || line[0] != "#") continue;
    const std::string& word = line[1].text;
    if (word.starts_with("if")) ++depth;
    if (word == "endif" || (depth == 1 && word.starts_with("el"))) --depth;
  }
}

struct Reader {
  const std::vector<fs::path>& include_directories;
  bool with_angle_brackets = false;
  std::set<fs::path> seen;
  std::vector<Token> tokens;
  int directives = 0;
  std::map<std::string, std::vector<Token>> kernel_macros;

  // Portable code often hides `__global__` in a macro, and only such macros are expanded.
  void append(const std::vector<Token>& line, bool is_directive) {
    if (is_directive && line.size() > 3 && line[1] == "define" && line[3].after_space &&
        has_sequence(line, {"__global__"}))
      kernel_macros[line[2].text].assign(line.begin() + 3, line.end());
    for (const Token& token : line) {
      const auto macro = is_directive ? kernel_macros.end() : kernel_macros.find(token.text);
      for (Token each : macro == kernel_macros.end() ? Tokens(&token, 1) : Tokens(macro->second)) {
        each.directive = is_directive ? directives : 0;
        tokens.push_back(std::move(each));
      }
    }
  }

  void read(const fs::path& file) {
    const std::string text = replace_all(replace_all(read_file(file), "\\\r\n", ""), "\\\n", "");
    if (!seen.insert(fs::weakly_canonical(file)).second) return;
    for (std::size_t offset = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; offset < text.size();) {
      std::vector<Token> line = tokenize_line(text, offset);
      const int directive = !line.empty() && line[0] == "#" ? ++directives : 0;
      append(line, directive != 0);
      if (with_angle_brackets && directive != 0 && line.size() > 4 && line[1] == "include" &&
          line[2] == "<")
        include(text_of(Tokens(line).subspan(3, line.size() - 4)), "/");
      if (directive == 0 || line.size() != 3) continue;
      const std::string& operand = line[2].text;
      if (line[1] == "if" && operand == "0") skip_disabled(text, offset);
      if (line[1] == "include" && operand.starts_with('"'))
        include(operand.substr(1, operand.size() - 2), file.parent_path());
    }
  }

  void include(const std::string& name, const fs::path& beside) {
    std::vector<fs::path> folders{beside};
    folders.insert(folders.end(), include_directories.begin(), include_directories.end());
    for (const fs::path& folder : folders) {
      std::error_code not_there;
      if (fs::is_regular_file(folder / name, not_there)) return read(folder / name);
    }
  }
};

}  // namespace

std::vector<Token> read_tokens(const fs::path& file,
                               const std::vector<fs::path>& include_directories,
                               bool with_angle_brackets) {
  Reader reader{include_directories, with_angle_brackets};
  reader.read(file);
  return std::move(reader.tokens);
}

std::set<fs::path> included_by(const fs::path& file,
                               const std::vector<fs::path>& include_directories,
                               bool with_angle_brackets) {
  Reader reader{include_directories, with_angle_brackets};
  reader.read(file);
  reader.seen.erase(fs::weakly_canonical(file));
  return std::move(reader.seen);
}

}  // namespace gpuexp::init
