#include "init/clues.h"

#include <algorithm>
#include <span>

#include "core_types/element_type.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

using Tokens = std::span<const Token>;
using Pattern = std::initializer_list<std::string_view>;

// The tokens after the first match; none if there is no match.
Tokens after(Tokens tokens, Pattern pattern) {
  return {std::ranges::search(tokens, pattern, {}, &Token::text).end(), tokens.end()};
}

Tokens before(Tokens tokens, Pattern ends) {
  return {tokens.begin(), std::ranges::find_first_of(tokens, ends, {}, &Token::text)};
}

bool has(Tokens tokens, Pattern pattern) { return !after(tokens, pattern).empty(); }

std::string words(Tokens tokens) {
  std::vector<std::string> texts;
  for (const Token& token : tokens) texts.push_back(token.text);
  return join(texts, " ");
}

// Of "TYPE name": the type. An alignment in it is left out.
std::string type_in(Tokens declaration) {
  if (has(declaration, {")"})) declaration = after(declaration, {")"});
  return declaration.empty() ? "" : words(declaration.first(declaration.size() - 1));
}

std::string dynamic_shared_in(Tokens tokens) {
  return type_in(before(after(tokens, {"extern", "__shared__"}), {"["}));
}

// What is between the bracket at the front and its partner.
Tokens subscript(Tokens tokens) {
  std::size_t end = 1;
  for (int depth = 1; end < tokens.size(); ++end) {
    if (tokens[end] == "[") ++depth;
    if (tokens[end] == "]" && --depth == 0) break;
  }
  return tokens.subspan(1, end - 1);
}

// The 3 in "3 * i + 1" or "i * 3", as for the colours of a pixel; else 1.
int interleaving(const std::string& index) {
  const auto parts = split(index, ' ');
  if (parts.size() < 3 || parts[1] != "*" || (parts.size() > 3 && parts[3] != "+")) return 1;
  for (const std::string_view factor : {parts[0], parts[2]}) {
    if (factor.size() == 1 && factor >= "2" && factor <= "4") return factor[0] - '0';
  }
  return 1;
}

}  // namespace

std::string FileClues::resolve(std::string text) const {
  for (std::size_t step = 0; step < aliases.size() && aliases.contains(text); ++step) {
    text = aliases.at(text);
  }
  return text;
}

FileClues clues_in(const std::vector<Token>& tokens) {
  FileClues clues{.variables = find_variables(tokens), .dynamic_shared = dynamic_shared_in(tokens)};
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const Token& first = tokens[at];
    const Tokens rest = Tokens(tokens).subspan(at + 1);
    if (first == "define" && first.directive != 0) {
      const auto in_line = [&](const Token& token) { return token.directive == first.directive; };
      const Tokens value(rest.begin() + 1, std::find_if_not(rest.begin() + 1, rest.end(), in_line));
      clues.aliases.emplace(rest[0].text, words(value));
    } else if (first == "typedef") {
      const Tokens declaration = before(rest, {";", "[", "{", "="});
      if (declaration.empty() || has(before(rest, {";"}), {"="})) continue;
      clues.aliases.emplace(declaration.back().text, type_in(declaration));
    } else if (first == "using" || first == "constexpr" || first == "const") {
      const Tokens statement = before(rest, {";", ",", ")"});
      const Tokens name = before(statement, {"="});
      const Tokens value = after(statement, {"="});
      if (!name.empty() && !value.empty()) clues.aliases.emplace(name.back().text, words(value));
    }
  }
  return clues;
}

TypeClues clues_in(const std::string& type, const FileClues& file) {
  TypeClues clues;
  std::vector<std::string> kept;
  const std::string spaced =
      replace_all(replace_all(replace_all(type, " ::", "::"), "(*)", "*"), "*", " * ");
  for (const std::string_view word : split(spaced, ' ')) {
    if (word == "*") {
      ++clues.pointers;
    } else if (word == "const") {
      clues.is_const = clues.is_const || clues.pointers == 0;
    } else if (!word.empty() && clues.pointers == 0 && word != "volatile" &&
               word != "__grid_constant__") {
      kept.emplace_back(word);
    }
  }
  clues.element = replace_all(file.resolve(join(kept, " ")), " :: ", "::");
  if (clues.element.starts_with("std::")) clues.element.erase(0, 5);
  const char last = clues.element.empty() ? ' ' : clues.element.back();
  if (last >= '1' && last <= '4' && !parse_element_type(clues.element)) {
    std::string lane = clues.element.substr(0, clues.element.size() - 1);
    if (lane.starts_with('u')) lane.replace(0, 1, "unsigned ");
    lane = replace_all(lane, "longlong", "long long");
    if (parse_element_type(lane)) clues = {lane, last - '0', clues.pointers, clues.is_const};
  }
  return clues;
}

Use use_of(const KernelDeclaration& kernel, const std::string& pointer) {
  const Tokens body = kernel.body;
  Use use;
  std::vector<std::string> indices;
  for (std::size_t at = 1; at + 1 < body.size(); ++at) {
    if (body[at] != pointer || body[at - 1] == "." || body[at - 1] == "->") continue;
    if (body[at + 1] == "+=" && body[at - 1] != "*") {  // moves on to a row, and reads nothing
      indices.emplace_back();
      continue;
    }
    const bool subscripted = body[at + 1] == "[";
    std::size_t call = at - 1;  // as in `atomicAdd(&(p[0]), 1)`
    while (call > 0 && (body[call] == "&" || body[call] == "(")) --call;
    const bool atomic = body[call].text.starts_with("atomic");
    const bool dereferenced = body[at - 1] == "*";
    const bool first_element = dereferenced || (atomic && body[at + 1] == ",");
    indices.push_back(subscripted     ? words(subscript(body.subspan(at + 1)))
                      : first_element ? "0"
                                      : "");

    std::size_t next = at + 1;
    while (next < body.size() && (body[next] == "[" || body[next] == ".")) {
      next += body[next] == "." ? 2 : subscript(body.subspan(next)).size() + 2;
    }
    const std::string mark =
        next < body.size() && (subscripted || dereferenced) ? body[next].text : "";
    const bool updated = mark.size() == 2 &&
                         std::string_view("+-*/%&|^").find(mark[0]) != std::string::npos &&
                         (mark[1] == '=' || mark == "++" || mark == "--");
    use.reads = use.reads || mark != "=";
    use.writes = use.writes || mark == "=" || updated || atomic;
    use.atomically = use.atomically || atomic;
  }
  const auto always = [&](std::string_view index) {
    return !indices.empty() && std::ranges::count(indices, index) == std::ssize(indices);
  };
  for (const std::string& index : indices) use.each = std::max(use.each, interleaving(index));
  if (always("0")) use.extent = Use::Extent::one;
  if (always("blockIdx . x")) use.extent = Use::Extent::one_per_block;
  return use;
}

LaunchClues launch_clues(const KernelDeclaration& kernel) {
  const Tokens body = kernel.body;
  const auto uses = [&](std::string_view axis) {
    return has(body, {"threadIdx", ".", axis}) || has(body, {"blockIdx", ".", axis});
  };
  LaunchClues clues{.dimensions = uses("z")   ? 3
                                  : uses("y") ? 2
                                              : 1,
                    .block_per_row = has(body, {"=", "blockIdx", ".", "x", ";"}),
                    .cooperative = has(body, {"this_grid"}) && has(body, {"sync"}),
                    .dynamic_shared = dynamic_shared_in(body)};
  constexpr std::string_view bounds = "__launch_bounds__(";
  if (const std::size_t at = kernel.signature.find(bounds);
      at != std::string::npos && clues.dimensions == 1) {
    const std::string rest = kernel.signature.substr(at + bounds.size());
    clues.block_size = rest.substr(0, rest.find_first_of(",)"));
  } else {
    clues.block_size =
        words(before(after(before(after(body, {"__shared__"}), {";"}), {"["}), {"]"}));
  }
  return clues;
}

bool is_row_length(const KernelDeclaration& kernel, const std::string& parameter) {
  return is_bound(kernel, parameter) && has(kernel.body, {"blockIdx", ".", "x", "*", parameter});
}

bool is_bound(const KernelDeclaration& kernel, const std::string& parameter) {
  return has(kernel.body, {"<", parameter}) || has(kernel.body, {">=", parameter});
}

}  // namespace gpuexp::init
