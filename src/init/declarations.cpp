#include "init/declarations.h"

#include <algorithm>
#include <iterator>
#include <optional>

namespace gpuexp::init {
namespace {

// Returns true if the last token is a parameter's name, rather than the end of its type.
bool ends_in_name(Tokens tokens) {
  const auto is_qualifier = [](const Token& token) {
    return is_any(token.text, {"const", "volatile", "struct", "__restrict__", "__restrict"});
  };
  if (tokens.size() < 2 || !is_identifier(tokens.back().text)) return false;
  return !is_qualifier(tokens.back()) && tokens[tokens.size() - 2] != "::" &&
         !is_any(tokens.back().text, {"char", "short", "int", "long", "double", "unsigned"}) &&
         !std::ranges::all_of(tokens.first(tokens.size() - 1), is_qualifier);
}

Parameter read_parameter(Tokens tokens) {
  Parameter parameter;
  if (const std::size_t equals = index_of(tokens, "="); equals < tokens.size()) {
    parameter.default_value = text_of(tokens.subspan(equals + 1));
    tokens = tokens.first(equals);
  }
  // `float a[]` and `float (*a)[8]` are pointers to floats, as far as a buffer is concerned.
  const bool array = !tokens.empty() && tokens.back() == "]";
  if (array) tokens = tokens.first(index_of(tokens, "["));
  if (array && !tokens.empty() && tokens.back() == ")") tokens = tokens.first(tokens.size() - 1);
  if (ends_in_name(tokens)) {
    parameter.name = tokens.back().text;
    tokens = tokens.first(tokens.size() - 1);
  }
  parameter.type = array ? text_of(tokens.first(index_of(tokens, "("))) + '*' : text_of(tokens);
  return parameter;
}

std::vector<Parameter> read_parameters(Tokens tokens) {
  std::vector<Parameter> parameters;
  for (const Tokens item : TokenList(tokens).items) {
    if (item.size() != 1 || item[0] != "void") parameters.push_back(read_parameter(item));
  }
  return parameters;
}

// Returns the index of the parameters' `(`, which is the last to follow a name other than an
// attribute. Returns 0 if there is none.
std::size_t parameter_list(Tokens head) {
  std::size_t found = 0;
  for (std::size_t at = index_of(head, "__global__"); at < head.size();
       at = closing_bracket(head, at) + 1) {
    if (head[at] != "(") continue;
    const Token& before = head[at - 1];
    if (before == ">") found = 0;  // This instantiates or specialises a template.
    const bool attribute = before.text.starts_with("__") && before.text.ends_with("__");
    if (is_identifier(before.text) && !attribute &&
        !is_any(before.text, {"noexcept", "requires", "sizeof", "decltype"})) {
      found = at;
    }
  }
  return found;
}

// `head` is a declaration up to its `;` or `{`.
std::optional<KernelDeclaration> read_kernel(Tokens head, const std::string& scope) {
  const std::size_t open = parameter_list(head);
  if (open == 0) return std::nullopt;
  std::size_t name = open - 1;
  while (name >= 2 && head[name - 1] == "::") name -= 2;
  KernelDeclaration kernel{.name = scope + text_of(head.subspan(name, open - name)),
                           .parameters = read_parameters(head.subspan(open + 1)),
                           .signature = text_of(head)};
  if (const std::size_t at = index_of(head, "template"); at + 1 < open) {
    if (head[at + 1] != "<" || head[at + 2] == ">") return std::nullopt;  // not a primary template
    kernel.template_parameters = read_parameters(head.subspan(at + 2));
  }
  return kernel;
}

// A definition replaces its prototype.
void add_kernel(KernelDeclaration kernel, std::vector<KernelDeclaration>& kernels) {
  const auto known = std::ranges::find_if(kernels, [&](const KernelDeclaration& other) {
    const bool prototype = kernel.body.empty() || other.body.empty();
    return other.name == kernel.name && other.parameters.size() == kernel.parameters.size() &&
           (prototype || other.signature == kernel.signature);
  });
  if (known == kernels.end()) {
    kernels.push_back(std::move(kernel));
  } else if (known->body.empty()) {
    *known = std::move(kernel);
  }
}

// Returns the prefix that the block after `head` adds to its names, such as "image::", or "".
std::string scope_opened_by(Tokens head) {
  const std::size_t at = index_of(head, "namespace");
  return at + 1 < head.size() ? text_of(head.subspan(at + 1)) + "::" : "";
}

// Splits the code at each `;` and brace. Calls `visit` with the head before that token, the code
// from that token on, and the enclosing namespaces.
void for_each_head(Tokens source, const auto& visit) {
  std::vector<Token> code;
  std::ranges::copy_if(source, std::back_inserter(code), [](auto& t) { return t.directive == 0; });
  const Tokens tokens = code;
  std::vector<std::string> scopes{""};
  for (std::size_t start = 0, at = 0; at < tokens.size();) {
    if (!is_any(tokens[at].text, {";", "{", "}"})) {
      at = closing_bracket(tokens, at) + 1;
      continue;
    }
    const Tokens head = tokens.subspan(start, at - start);
    visit(head, tokens.subspan(at), scopes.back());
    if (tokens[at] == "{") scopes.push_back(scopes.back() + scope_opened_by(head));
    if (tokens[at] == "}" && scopes.size() > 1) scopes.pop_back();
    start = ++at;
  }
}

// Returns the head without the storage and alignment specifiers.
std::vector<Token> without_storage(Tokens head) {
  std::vector<Token> rest;
  for (std::size_t at = 0; at < head.size(); ++at) {
    if (is_any(head[at].text, {"__align__", "alignas"}) && at + 1 < head.size()) {
      at = closing_bracket(head, at + 1);
    } else if (!is_any(head[at].text, {"__constant__", "__device__", "static", "inline"})) {
      rest.push_back(head[at]);
    }
  }
  return rest;
}

}  // namespace

std::vector<KernelDeclaration> find_kernels(Tokens tokens) {
  std::vector<KernelDeclaration> kernels;
  for_each_head(tokens, [&](Tokens head, Tokens rest, const std::string& scope) {
    auto kernel = read_kernel(head, scope);
    if (!kernel) return;
    const Tokens body = rest.first(std::min(closing_bracket(rest, 0) + 1, rest.size()));
    if (rest[0] == "{") kernel->body.assign(body.begin(), body.end());
    add_kernel(std::move(*kernel), kernels);
  });
  return kernels;
}

std::vector<VariableDeclaration> find_variables(Tokens tokens) {
  const auto declarator_of = [](Tokens item) {
    return item.first(std::min(index_of(item, "="), index_of(item, "[")));
  };
  std::vector<VariableDeclaration> variables;
  for_each_head(tokens, [&](Tokens head, Tokens /*rest*/, const std::string& scope) {
    const auto has = [&](const char* word) { return has_sequence(head, {word}); };
    if (!(has("__constant__") || has("__device__")) || has("extern") || has("template") ||
        has("constexpr") || has("operator"))
      return;
    const std::vector<Token> declaration = without_storage(head);
    if (has_sequence(declarator_of(declaration), {"("})) return;  // a function
    std::string type;
    for (const Tokens item : TokenList(declaration).items) {
      const Tokens declarator = declarator_of(item);
      if (declarator.empty() || !is_identifier(declarator.back().text)) return;
      if (type.empty()) type = text_of(declarator.first(declarator.size() - 1));
      variables.push_back(
          {scope + declarator.back().text, type, has("__constant__"), has_sequence(item, {"="})});
    }
  });
  return variables;
}

}  // namespace gpuexp::init
