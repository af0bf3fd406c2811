#include "backend/cpu/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace gpuexp::backend::cpu {
namespace {

constexpr auto shared = "thread_local";  // runtime/cpu/prelude.h defines __shared__ as this.

using VariableNames = std::set<std::string_view>;

// An empty asm statement only steers the optimiser, so it is dropped. Any other needs a GPU.
void rewrite_asm(TokenEditor& tokens, std::size_t at, std::size_t end) {
  const std::size_t open = tokens.find("(", at, end);
  const bool empty = tokens[open + 1] == R"("")" && !tokens[open + 2].starts_with('"');
  tokens.erase(at, tokens.closing(open) + 1);
  if (!empty) tokens.replace(at, needs_gpu("inline PTX"));
}

// Repeating the declaration inside a struct gives the size of its variables without parsing it.
void count_static_shared(TokenEditor& tokens, std::size_t begin, std::size_t semicolon) {
  std::vector<Token> members;
  for (const Token& token : tokens.range(begin, semicolon + 1)) {
    if (!is_any(token.text, {shared, "static"})) members.push_back(token);
  }
  tokens.append(semicolon, fmt::format(" {{ struct gpuexp_shared {{ {} }}; "
                                       "::gpuexp::cpu::use_shared<gpuexp_shared>(); }}",
                                       text_of(members)));
}

// Calls `visit` with the name and the last token of each array that [begin, end) declares.
void for_each_array(const TokenEditor& tokens, std::size_t begin, std::size_t end,
                    const auto& visit) {
  for (std::size_t i = begin; i < end; i = tokens.closing(i) + 1) {
    if (tokens.is_name(i)) i = tokens.after_angles(i + 1, end) - 1;
    if (!tokens.is_name(i) || tokens[i + 1] != "[") continue;
    std::size_t last = i;
    while (is_any(tokens[last + 1], {"[", "__attribute__", "("})) last = tokens.closing(last + 1);
    visit(i, last);
  }
}

// Makes the array a reference to the memory that starts with the byte `first`.
void bind_array(TokenEditor& tokens, std::size_t name, std::size_t last, std::string_view first) {
  tokens.replace(name, fmt::format("(&{})", tokens[name]));
  tokens.append(last, fmt::format(" = (decltype({})){}", tokens[name], first));
}

void rewrite_shared(TokenEditor& tokens, std::size_t at, std::size_t end) {
  std::size_t begin = at;
  while (begin > 0 && !is_any(tokens[begin - 1], {";", "{", "}", ":"})) --begin;
  const std::size_t semicolon = tokens.find(";", at, end);
  if (rewrite_dynamic_shared(tokens, begin, semicolon)) return;
  count_static_shared(tokens, begin, semicolon);
  // Each static array moves between guards that reveal an out-of-bounds write.
  for_each_array(tokens, begin, semicolon, [&](std::size_t name, std::size_t last) {
    bind_array(tokens, name, last,
               fmt::format("::gpuexp::cpu::new_shared_array(sizeof {})", tokens[name]));
    tokens.append(
        semicolon,
        fmt::format(R"( ::gpuexp::cpu::scheduler().watch_shared("{0}", (void*){0}, sizeof {0});)",
                    tokens[name]));
  });
}

// Adds the name that the `volatile` at `at` declares. A cast declares no name.
void note_volatile(const TokenEditor& tokens, std::size_t at, std::size_t end,
                   VariableNames& names) {
  std::size_t i = at;
  while (i < end && (tokens[i].find_first_of("[=,;)") != 0)) i = tokens.closing(i) + 1;
  if (tokens.is_name(i - 1)) names.insert(tokens[i - 1]);
}

// Older code shares `volatile` arrays within a warp without barriers. That works on a GPU because
// all lanes read, and then all lanes write. This makes `name[...] = value;` behave the same way.
void keep_lanes_in_lockstep(TokenEditor& tokens, std::size_t name, std::size_t end) {
  const bool starts_statement = is_any(tokens[name - 1], {";", "{", "}", ")", "else"});
  std::size_t sign = name + 1;
  while (tokens[sign] == "[") sign = tokens.closing(sign) + 1;
  if (!starts_statement || sign == name + 1 || !is_assignment(tokens[sign])) return;
  const std::size_t semicolon = tokens.find(";", sign, end);
  for (const char* other : {")", ",", "{"}) {
    if (tokens.find(other, sign, semicolon) != semicolon) return;
  }
  tokens.append(sign, " ::gpuexp::cpu::in_lockstep(");
  tokens.replace(semicolon, "), ::gpuexp::cpu::in_lockstep(0);");
}

// A loop that waits for a volatile variable must let its writer run.
void yield_while_polling(TokenEditor& tokens, std::size_t open, const VariableNames& volatiles) {
  const auto is_volatile = [&](const Token& t) {
    return t == "volatile" || volatiles.contains(t.text);
  };
  if (std::ranges::any_of(tokens.range(open, tokens.closing(open)), is_volatile))
    tokens.append(open, "::gpuexp::cpu::yield(), ");
}

}  // namespace

std::string needs_gpu(std::string_view what) {
  return fmt::format(R"(::gpuexp::cpu::needs_gpu("{}"))", what);
}

bool rewrite_dynamic_shared(TokenEditor& tokens, std::size_t begin, std::size_t end) {
  const std::size_t keyword = tokens.find("extern", begin, end);
  if (keyword == end || tokens.find(shared, begin, end) == end) return false;
  for_each_array(tokens, begin, end, [&](std::size_t name, std::size_t last) {
    if (tokens[name + 2] != "]") return;
    tokens.replace(keyword, "static");
    bind_array(tokens, name, last, "gpuexp_cpu_link.dynamic_shared");
  });
  return true;
}

void rewrite_device_function(TokenEditor& tokens, std::size_t begin, std::size_t body) {
  const std::size_t end = tokens.closing(body);
  VariableNames volatiles;
  for (std::size_t i = begin; i < end; ++i) {
    const std::string_view word = tokens[i];
    if (is_any(word, {"asm", "__asm__", "__asm"})) {
      rewrite_asm(tokens, i, end);
      i = tokens.find(";", i, end);
    } else if (word == shared) {
      rewrite_shared(tokens, i, end);
    } else if (word == "volatile") {
      note_volatile(tokens, i, end, volatiles);
    } else if (word == "while") {
      yield_while_polling(tokens, i + 1, volatiles);
    } else if (volatiles.contains(word)) {
      keep_lanes_in_lockstep(tokens, i, end);
    }
  }
}

}  // namespace gpuexp::backend::cpu
