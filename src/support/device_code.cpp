#include "support/device_code.h"

#include <algorithm>
#include <utility>

#include "support/cpp_tokens.h"
#include "support/text.h"

namespace gpuexp {
namespace {

// Each preprocessor line gets a number of its own in Token::directive.
std::vector<Token> tokenize_with_directives(std::string_view text) {
  std::vector<Token> tokens;
  int directives = 0;
  bool is_continued = false;
  for (std::size_t offset = 0; offset < text.size();) {
    std::vector<Token> line = tokenize_line(text, offset);
    const bool starts = !is_continued && !line.empty() && line[0] == "#";
    directives += starts ? 1 : 0;
    for (Token& token : line) token.directive = starts || is_continued ? directives : 0;
    is_continued = (starts || is_continued) && !line.empty() && line.back() == "\\";
    std::ranges::move(line, std::back_inserter(tokens));
  }
  return tokens;
}

// Returns the index of the first `{` or `;` from `at` on that is in no bracket.
std::size_t end_of_head(Tokens tokens, std::size_t at) {
  while (at < tokens.size() && !is_any(tokens[at].text, {"{", ";", "}"}))
    at = closing_bracket(tokens, at) + 1;
  return std::min(at, tokens.size());
}

bool opens_function_body(Tokens tokens, std::size_t at) {
  return at > 0 && at < tokens.size() && tokens[at] == "{" &&
         is_any(tokens[at - 1].text, {")", "const", "noexcept"});
}

// A name in capitals may be a macro for `__host__`.
bool may_run_on_host(const Token& specifier) {
  const std::string& word = specifier.text;
  return is_any(word, {"__host__", "constexpr", "consteval", "auto"}) ||
         (word.size() > 2 && !has_lower_case(word));
}

// Returns the index of the body's `{`, if the token at `at` starts a function for the GPU alone.
std::optional<std::size_t> find_device_body(Tokens tokens, std::size_t at) {
  if (tokens[at].directive != 0 || !is_any(tokens[at].text, {"__global__", "__device__"}))
    return std::nullopt;
  const auto is_specifier = [&](std::size_t k) {
    return k < tokens.size() && tokens[k].directive == 0 && is_identifier(tokens[k].text);
  };
  std::size_t first = at, last = at;
  while (is_specifier(first - 1)) --first;
  while (is_specifier(last + 1)) ++last;
  const std::size_t open = end_of_head(tokens, at);
  const std::size_t close = closing_bracket(tokens, open);
  const bool is_lambda = last == at || (first > 0 && tokens[first - 1] == "]");
  if (is_lambda || !opens_function_body(tokens, open) || close == tokens.size() ||
      (tokens[at] == "__device__" &&
       std::ranges::any_of(tokens.subspan(first, last - first), may_run_on_host)))
    return std::nullopt;
  // Conditional lines may open a brace twice, and a definition reaches the host code after it.
  for (std::size_t k = at; k < close; ++k) {
    if (tokens[k] == "#" && tokens[k + 1] != "pragma") return std::nullopt;
  }
  return has_sequence(tokens.subspan(open, close - open), {"<<", "<"}) ? std::nullopt
                                                                       : std::optional(open);
}

// A specialisation never counts, since the primary template would silently take its place.
bool names_torch(Tokens declaration) {
  if (declaration[0] == "template" &&
      (has_sequence(declaration, {"{"}) || has_sequence(declaration, {"="})))
    return false;
  const auto is_named = [&](std::string_view space) {
    return has_sequence(declaration, {space, "::"}) ||
           has_sequence(declaration, {"namespace", space});
  };
  return std::ranges::any_of(Spellings{"torch", "at", "c10", "py", "pybind11"}, is_named) ||
         declaration[0].text.starts_with("TORCH_") ||
         (has_sequence(declaration, {"Tensor"}) && !has_sequence(declaration, {"{"}));
}

// Whether the preprocessed declaration is `__global__`, `__device__`, `__constant__` or
// `__shared__`.
bool is_for_device(Tokens declaration) {
  return std::ranges::any_of(Spellings{"global", "device", "constant", "shared"}, [&](auto space) {
    return has_sequence(declaration, {"(", "(", space, ")", ")"});
  });
}

}  // namespace

std::string without_device_bodies(std::string_view text) {
  const std::vector<Token> tokens = tokenize_with_directives(text);
  std::string kept;
  std::optional<std::size_t> body;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    if (!body) body = find_device_body(tokens, k);
    if (body == k) k = closing_bracket(tokens, *std::exchange(body, std::nullopt));
    if (k > 0 && tokens[k].directive != tokens[k - 1].directive) kept += '\n';
    kept += (tokens[k].after_space ? " " : "") + tokens[k].text;
  }
  return kept;
}

std::string without_host_code(std::string text) {
  std::vector<Token> all = tokenize_with_directives(text);
  std::erase_if(all, [](const Token& token) { return token.directive != 0; });
  const Tokens tokens = all;
  for (std::size_t start = 0, end = 0; start < tokens.size(); start = end + 1) {
    end = end_of_head(tokens, start);
    const Tokens head = tokens.subspan(start, end - start);
    const bool opens_scope =
        has_sequence(head, {"namespace"}) || (head.size() == 2 && head[0] == "extern");
    if (end == tokens.size() || tokens[end] == "}" || (opens_scope && tokens[end] == "{")) continue;
    const bool is_function = opens_function_body(tokens, end);
    while (!is_function && end < tokens.size() && tokens[end] == "{")
      end = end_of_head(tokens, closing_bracket(tokens, end) + 1);
    end = std::min(closing_bracket(tokens, end), tokens.size() - 1);
    const Tokens declaration = tokens.subspan(start, end + 1 - start);
    if (is_for_device(is_function ? head : declaration)) continue;
    if (is_function ? has_sequence(head, {"constexpr"}) : !names_torch(declaration)) continue;
    for (const Token& token : declaration) {
      const auto from = text.begin() + static_cast<std::ptrdiff_t>(token.offset);
      std::replace_if(from, from + std::ssize(token.text), [](char c) { return c != '\n'; }, ' ');
    }
  }
  return text;
}

}  // namespace gpuexp
