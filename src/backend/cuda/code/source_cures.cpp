#include <algorithm>
#include <filesystem>

#include "backend/cuda/code/cures.h"
#include "support/cpp_tokens.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// `line` starts and ends with an empty token, so each of its own tokens has two neighbours.
void approximate_functions(std::vector<Token>& line) {
  for (std::size_t k = 1; k + 1 < line.size(); ++k) {
    const auto intrinsic = approximation_of(line[k].text);
    if (!intrinsic || line[k + 1] != "(" || is_any(line[k - 1].text, {".", "->"})) continue;
    line[k].text = *intrinsic;
    if (line[k - 1] == "::" && line[k - 2] == "std") line[k - 2].text.clear();
  }
}

// Changes literals, casts and local variables. Pointers and parameters keep their types.
void use_floats(std::vector<Token>& line) {
  for (std::size_t k = 1; k + 1 < line.size(); ++k) {
    const std::string word = to_lower(line[k].text);
    const bool is_local = is_identifier(line[k + 1].text) && is_any(line[k + 2].text, {"=", ";"});
    const bool is_cast = is_any(line[k + 1].text, {")", ">", "("}) && line[k - 1] != "," &&
                         (k < 2 || line[k - 2] != "sizeof");
    if (line[k] == "double" && (is_local || is_cast)) line[k].text = "float";
    if (word.empty() || !is_digit(word[0]) || word.starts_with("0x")) continue;
    const bool is_real = word.find_first_of(".e") != word.npos || line[k - 1] == ".";
    if (word.ends_with('e')) k = std::min(k + 2, line.size() - 2);  // the exponent has a sign
    if (is_real && (is_digit(line[k].text.back()) || line[k].text.back() == '.'))
      line[k].text += 'f';
  }
}

std::string cure_line(std::string_view text, Cure cure) {
  std::vector<Token> line = tokenize(text);
  line.emplace(line.begin());
  line.emplace_back();
  cure == Cure::approximate ? approximate_functions(line) : use_floats(line);
  return text_of(line);
}

}  // namespace

std::string cure_source(std::string_view text, const FindFile& find_file, const PtxPass& pass) {
  const auto is_for_source = [](const LineEdit& edit) {
    return edit.cure == Cure::approximate || edit.cure == Cure::in_float;
  };
  if (std::ranges::none_of(pass.edits, is_for_source)) return std::string(text);
  std::vector<std::string> lines;
  std::string_view path;
  std::int64_t number = 0;
  for (const std::string_view original : split(text, '\n')) {
    std::string& line = lines.emplace_back(original);
    if (const auto parts = split(original, '"'); line.starts_with("# ") && parts.size() > 2) {
      number = parse_count(trim(parts[0].substr(1))).value_or(0);  // as in `# 12 "k.cu" 2`
      path = parts[1];
      continue;
    }
    for (const LineEdit& edit : pass.edits) {
      if (edit.line == number && is_for_source(edit) &&
          std::filesystem::path(find_file(path).path).filename() == edit.file)
        line = cure_line(line, edit.cure);
    }
    ++number;
  }
  return join(lines, "\n");
}

}  // namespace gpuexp::backend::cuda
