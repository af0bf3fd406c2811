#include "config/function.h"

#include <algorithm>
#include <array>

#include "config/yaml_mistakes.h"
#include "support/cpp_tokens.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

// Only the exact spelling counts, since SM_COUNT may well be one of the source's own macros.
bool has_value(std::string_view name, const expr::Names& names) {
  return names.params.contains(name) || contains(expr::device_names, name);
}

// Returns the argument as an expression, or nullopt if it uses a name that only the compiler knows.
std::optional<Expression> as_expression(std::string_view text, const expr::Names& names) try {
  Expression parsed = expr::parse(text, {});
  expr::check_names(parsed, expr::Use::number, names);
  const bool all_known = std::ranges::all_of(parsed.names(), [&](std::string_view name) {
    return has_value(name, names) || (!parsed.is_name() && expr::size_of_type(name));
  });
  return all_known ? std::optional(std::move(parsed)) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

// Replaces the parameters in text such as `const T*`, and leaves the rest to the compiler.
void add_token_by_token(Tokens tokens, const expr::Names& names, Function& function) {
  if (has_sequence(tokens, {"^"})) {
    throw InputError(function.at,
                     "C++ would not read '^' in '{}' as a power; write 2^K as `(1 << K)`, or work "
                     "the value out under `params`",
                     text_of(tokens));
  }
  const auto types = element_type_names();
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string& word = tokens[at].text;
    const bool is_member = at > 0 && tokens[at - 1] == "::";
    if (at > 0 && tokens[at].after_space) function.pieces.emplace_back(" ");
    if (!is_member && has_value(word, names)) {
      function.pieces.emplace_back(expr::parse(word, function.at));
    } else {
      const bool is_type = !is_member && contains(types, word);
      function.pieces.emplace_back(is_type ? cpp_spelling(word) : word);
    }
  }
}

// Adds the code before the first `<`, then each template argument, then the code after the `>`.
void add_pieces(Tokens tokens, bool is_argument, const expr::Names& names, Function& function) {
  std::size_t open = 0;
  while (open < tokens.size() && !opens_template_arguments(tokens, open))
    open = std::min(closing_bracket(tokens, open) + 1, tokens.size());
  const std::string text = text_of(tokens.first(open));
  if (!is_argument && !names.params.contains(text)) {
    function.pieces.emplace_back(text);
  } else if (auto value = as_expression(text, names)) {
    value->at = function.at;
    function.pieces.emplace_back(std::move(*value));
  } else {
    add_token_by_token(tokens.first(open), names, function);
  }
  if (open == tokens.size()) return;
  const TokenList arguments(tokens.subspan(open + 1));
  function.pieces.emplace_back("<");
  for (const Tokens& argument : arguments.items) {
    if (&argument != arguments.items.data()) function.pieces.emplace_back(", ");
    add_pieces(argument, true, names, function);
  }
  function.pieces.emplace_back(">");
  add_pieces(tokens.subspan(open + arguments.end + 2), is_argument, names, function);
}

// Says where the rest of a text belongs that is more than a function's name.
const char* advice_for_name(std::string_view text) {
  if (contains(text, "<<<")) return ", and the launch as `launch: {grid: 64, block: 256}`";
  if (contains(text, ".cu")) return ", and its file under `source`";
  if (contains(text, '{') || contains(text, '$'))
    return ", and a parameter by its name alone, as in `reduce<TILE>`";
  if (text.ends_with(')')) return ", and its arguments under `args`";
  if (contains(text, '<') || contains(text, ' ')) return "";
  return "\nTo give a variant a name of your own, write `variants: {NAME: KERNEL}`";
}

}  // namespace

bool is_cpp_name(std::string_view text) {
  const auto is_allowed = [](char c) {
    return expr::is_identifier_character(c) || contains(" \t\r\n:,.()<>=!?+-*/%&|^~", c);
  };
  if (!std::ranges::all_of(text, is_allowed) || contains(text, "//") || contains(text, "/*"))
    return false;
  const std::vector<Token> tokens = tokenize(text);
  // Each iteration reads `name` or `name<arguments>`, and the `::` after it.
  for (std::size_t at = trim(text).starts_with("::") ? 1 : 0; at < tokens.size(); ++at) {
    if (!is_identifier(tokens[at].text) || (at > 0 && tokens[at].after_space)) return false;
    ++at;
    if (at < tokens.size() && tokens[at] == "<") {
      at += 1 + TokenList(Tokens(tokens).subspan(at + 1)).end;
      if (at == tokens.size() || tokens[at] != ">") return false;
      ++at;
    }
    if (at == tokens.size()) return true;
    if (tokens[at] != "::" || (tokens[at].after_space && tokens[at - 1] != ">")) return false;
  }
  return false;
}

Function parse_function(const Text& name, const expr::Names& names) {
  if (name.text.size() > expr::max_characters) {
    throw InputError(name.at,
                     "this name is over the limit of 4,096 characters; shorten it with an alias in "
                     "the source for each long type, as in `using Tile = ...;`");
  }
  if (!is_cpp_name(name.text)) {
    check_space_after_colon(name.text, name.at);
    throw InputError(name.at,
                     "'{}' is not a function's name; write it like `reduce` or `ns::reduce<float, "
                     "256>`{}",
                     name.text, advice_for_name(name.text));
  }
  Function function{.at = name.at};
  add_pieces(tokenize(name.text), false, names, function);
  return function;
}

std::string cpp_spelling(const std::string& word) {
  // Keywords stay unchanged, since `long` and `long long` are different types of one size.
  constexpr std::array keywords{"bool", "char", "short", "int", "long", "signed", "unsigned"};
  const auto type = parse_element_type(word);
  if (!type) return word;
  const std::string lower = to_lower(word);
  // FP8_E4M3 in capitals is likely to be the source's own enumerator.
  if (is_floating(*type) && size_of(*type) == 1 && lower != word) return word;
  const bool is_cpp = lower.ends_with("_t") || contains(keywords, split(lower, ' ')[0]);
  return is_cpp ? lower : std::string(cuda_name_of(*type));
}

}  // namespace gpuexp::config
