#include "init/clues.h"

#include <algorithm>

#include "core_types/element_type.h"
#include "support/text.h"
#include "task/data.h"

namespace gpuexp::init {
namespace {

// Returns the tokens after the first match of `sequence`, or none if there is no match.
Tokens after(Tokens tokens, Spellings sequence) {
  return {std::ranges::search(tokens, sequence, {}, &Token::text).end(), tokens.end()};
}

Tokens before(Tokens tokens, Spellings ends) {
  return {tokens.begin(), std::ranges::find_first_of(tokens, ends, {}, &Token::text)};
}

// Returns the type in "TYPE name", without any alignment.
std::string type_in(Tokens declaration) {
  if (!after(declaration, {")"}).empty()) declaration = after(declaration, {")"});
  return declaration.empty() ? "" : text_of(declaration.first(declaration.size() - 1));
}

// Returns 3 for the index "3 * i + 1" or "i * 3", as for a pixel's colours, and 1 by default.
int interleaving(Tokens index) {
  if (index.size() < 3 || index[1] != "*" || (index.size() > 3 && index[3] != "+")) return 1;
  for (const std::string& factor : {index[0].text, index[2].text}) {
    if (is_any(factor, {"2", "3", "4"})) return factor[0] - '0';
  }
  return 1;
}

std::map<std::string, std::string> aliases_in(Tokens tokens) {
  std::map<std::string, std::string> aliases;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const Token& first = tokens[at];
    const Tokens rest = tokens.subspan(at + 1);
    if (first == "define" && first.directive != 0) {
      const auto in_line = [&](const Token& token) { return token.directive == first.directive; };
      const Tokens value(rest.begin() + 1, std::find_if_not(rest.begin() + 1, rest.end(), in_line));
      aliases.emplace(rest[0].text, text_of(value));
    } else if (first == "typedef") {
      const Tokens declaration = before(rest, {";", "[", "{", "="});
      if (declaration.empty() || has_sequence(before(rest, {";"}), {"="})) continue;
      aliases.emplace(declaration.back().text, type_in(declaration));
    } else if (is_any(first.text, {"using", "constexpr", "const"})) {
      const Tokens statement = before(rest, {";", ",", ")"});
      const Tokens name = before(statement, {"="});
      const Tokens value = after(statement, {"="});
      if (!name.empty() && !value.empty()) aliases.emplace(name.back().text, text_of(value));
    }
  }
  return aliases;
}

}  // namespace

std::string SourceFile::resolve(std::string text) const {
  for (std::size_t step = 0; step < aliases.size() && aliases.contains(text); ++step)
    text = aliases.at(text);
  return text;
}

std::vector<SourceFile> read_sources(const Program& program, bool with_angle_brackets) {
  std::vector<SourceFile> sources;
  for (const fs::path& path : program.files) {
    if (is_compiled(path)) continue;
    const std::vector<Token> tokens =
        read_tokens(path, program.include_directories, with_angle_brackets);
    sources.push_back(
        {path, tokens, find_kernels(tokens), find_variables(tokens), aliases_in(tokens)});
    std::erase_if(sources.back().kernels, [](const auto& kernel) { return kernel.body.empty(); });
    for (const auto& [name, value] : program.defines) sources.back().aliases[name] = value;
  }
  return sources;
}

TypeClues clues_in(const std::string& type, const SourceFile& file) {
  std::vector<Token> tokens = tokenize(replace_all(type, "(*)", "*"));
  // A `*` among template arguments, or in the name of a lambda's function, makes no pointer.
  TypeClues clues;
  std::size_t first_star = tokens.size();
  int angles = 0;
  for (std::size_t at = 0; at < tokens.size(); at = closing_bracket(tokens, at) + 1) {
    angles += int{tokens[at] == "<"} - int{tokens[at] == ">"};
    if (tokens[at] == "*" && angles == 0 && clues.pointers++ == 0) first_star = at;
  }
  tokens.resize(first_star);
  clues.is_const = has_sequence(tokens, {"const"});
  std::erase_if(tokens,
                [](auto& t) { return is_any(t.text, {"const", "volatile", "__grid_constant__"}); });
  clues.element = file.resolve(text_of(tokens));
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

PointerUse use_of(const KernelDeclaration& kernel, const std::string& pointer) {
  const Tokens body = kernel.body;
  PointerUse use;
  std::set<std::string> indices;  // "" stands for any use other than of one element
  for (std::size_t at = 1; at + 1 < body.size(); ++at) {
    if (body[at] != pointer || is_any(body[at - 1].text, {".", "->"})) continue;
    const bool dereferenced = body[at - 1] == "*";
    if (body[at + 1] == "+=" && !dereferenced) {  // The pointer advances, and nothing is read.
      indices.emplace();
      continue;
    }
    std::size_t call = at - 1;  // the function's name in `atomicAdd(&(p[0]), 1)`
    while (call > 0 && is_any(body[call].text, {"&", "("})) --call;
    const bool atomic = body[call].text.starts_with("atomic");
    const bool subscripted = body[at + 1] == "[";
    if (subscripted) {
      const Tokens index = body.first(closing_bracket(body, at + 1)).subspan(at + 2);
      indices.insert(text_of(index));
      use.elements_per_index = std::max(use.elements_per_index, interleaving(index));
    } else {
      indices.insert(dereferenced || (atomic && body[at + 1] == ",") ? "0" : "");
    }

    std::size_t next = at + 1;
    while (next < body.size() && is_any(body[next].text, {"[", "."}))
      next = body[next] == "." ? next + 2 : closing_bracket(body, next) + 1;
    const std::string mark =
        next < body.size() && (subscripted || dereferenced) ? body[next].text : "";
    use.reads |= mark != "=";
    use.writes |= is_assignment(mark) || is_any(mark, {"++", "--"}) || atomic;
    use.atomically |= atomic;
  }
  if (indices == std::set<std::string>{"0"}) use.extent = PointerUse::Extent::one;
  if (indices == std::set<std::string>{"blockIdx.x"})
    use.extent = PointerUse::Extent::one_per_block;
  return use;
}

LaunchClues launch_clues(const KernelDeclaration& kernel) {
  const Tokens body = kernel.body;
  LaunchClues clues{
      .block_per_row = has_sequence(body, {"=", "blockIdx", ".", "x", ";"}) ||
                       has_sequence(body, {"=", "blockIdx", ".", "x", ","}),
      .has_1d_blocks = has_sequence(body, {"threadIdx", ".", "x"}),
      .cooperative = has_sequence(body, {"this_grid"}) && has_sequence(body, {"sync"})};
  for (const auto& [axis, dimensions] : {std::pair{"y", 2}, {"z", 3}}) {
    const bool in_block = has_sequence(body, {"threadIdx", ".", axis});
    if (in_block || has_sequence(body, {"blockIdx", ".", axis})) clues.dimensions = dimensions;
    if (in_block) clues.has_1d_blocks = false;
  }
  const std::vector<Token> signature = tokenize(kernel.signature);
  const Tokens bound = before(after(signature, {"__launch_bounds__", "("}), {",", ")"});
  const Tokens shared_array = before(after(body, {"__shared__"}), {";"});
  clues.block_size = text_of(
      !bound.empty() && clues.dimensions == 1 ? bound : before(after(shared_array, {"["}), {"]"}));
  return clues;
}

std::string dynamic_shared_in(Tokens tokens) {
  return type_in(before(after(tokens, {"extern", "__shared__"}), {"["}));
}

bool is_row_length(const KernelDeclaration& kernel, const std::string& parameter) {
  return is_bound(kernel, parameter) &&
         has_sequence(kernel.body, {"blockIdx", ".", "x", "*", parameter});
}

bool is_bound(const KernelDeclaration& kernel, const std::string& parameter) {
  return has_sequence(kernel.body, {"<", parameter}) ||
         has_sequence(kernel.body, {">=", parameter});
}

}  // namespace gpuexp::init
