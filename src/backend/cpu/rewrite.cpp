#include "backend/cpu/rewrite.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "backend/cpu/token_editor.h"

namespace gpuexp::backend::cpu {
namespace {

constexpr auto device_attribute = "gpuexp_device";  // runtime/cpu/prelude.h adds these.
constexpr auto kernel_attribute = "gpuexp_kernel";
constexpr auto shared = "thread_local";  // runtime/cpu/prelude.h defines __shared__ as this.

// ---- Statements of device code that no macro can turn into C++ ----

using VariableNames = std::set<std::string_view>;

// Returns an expression that ends the launch with "needs a GPU: WHAT".
std::string needs_gpu(std::string_view what) {
  return fmt::format(R"(::gpuexp::cpu::needs_gpu("{}"))", what);
}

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

// If [begin, end) declares `extern __shared__` arrays, binds them to the dynamic shared memory.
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

// Rewrites the device function that starts at `begin`, and whose body opens at `body`.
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

// ---- Declarations ----

// Returns true for a name such as cudaMalloc, cublasSgemm or cuInit.
bool is_host_api(std::string_view name) {
  const std::size_t capital = name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  return capital != name.npos &&
         is_any(name.substr(0, capital), {"cuda", "cu", "cublas", "cudnn", "cufft", "curand",
                                          "cusolver", "cusparse", "nccl", "nvtx"});
}

// One declaration in a namespace or a class. Only its kind, its end and its name are parsed.
struct Declaration {
  enum class Kind { other, function, scope, type };
  Kind kind = Kind::other;
  std::size_t begin = 0;
  std::size_t body = 0;  // the index of the opening brace, or `end`
  std::size_t end = 0;
  std::optional<std::size_t> name;
};

// Some editors space a launch out, as `<< <`.
bool starts_launch(const TokenEditor& tokens, std::size_t i) {
  return tokens[i] == "<<" && tokens[i + 1] == "<" && tokens[i - 1] != "operator";
}

Declaration read_declaration(const TokenEditor& tokens, std::size_t begin, std::size_t limit) {
  using Kind = Declaration::Kind;
  Declaration found{.begin = begin, .body = limit, .end = limit};
  bool past_name = false;  // Later tokens change neither the name nor the kind.
  std::size_t i = begin;
  while (tokens[i] == "template") i = tokens.after_angles(i + 1, limit);
  for (; i < limit && tokens[i] != ";"; i = tokens.closing(i) + 1) {
    const std::string_view word = tokens[i];
    const std::string_view next = tokens[tokens.closing(i) + 1];
    if (word == "{") {
      if (found.kind == Kind::function && (next == "," || next == "{"))
        continue;  // a member initialiser
      if (tokens[i - 2] == "extern" && tokens[i - 1].starts_with('"')) found.kind = Kind::scope;
      if (found.kind != Kind::other) found.body = i;
      if (found.kind == Kind::function || found.kind == Kind::scope) break;
      past_name = true;
    } else if (past_name) {
      continue;
    } else if (is_any(word, {"__attribute__", "alignas", "decltype"})) {
      ++i;
    } else if (word == "operator" || word == "(") {
      found.kind = Kind::function;
      if (word == "operator") found.name.reset();
      past_name = true;
    } else if (word == "=" || (word == ":" && found.kind == Kind::type)) {
      if (word == "=") found.kind = Kind::other;
      past_name = true;
    } else if (word == "namespace") {
      found.kind = Kind::scope;
    } else if (is_any(word, {"struct", "class", "union"})) {
      found.kind = Kind::type;
    } else if (tokens.is_name(i)) {
      found.name = tokens[i - 1] == "::" ? std::nullopt : std::optional(i);
    }
  }
  found.end = std::min(tokens.closing(i) + 1, limit);
  if (found.body == limit) found = {Kind::other, begin, found.end, found.end, found.name};
  return found;
}

class Rewriter {
 public:
  Rewriter(TokenEditor& tokens, GpuNames gpu_names)
      : tokens_(tokens), gpu_names_(std::move(gpu_names)) {}

  // In a class, returns why a member needs a GPU, and the caller removes the whole class.
  std::optional<std::string> rewrite_scope(std::size_t begin, std::size_t end,
                                           bool in_class = false) {
    while (begin < end) {
      const Declaration declaration = read_declaration(tokens_, begin, end);
      if (auto reason = rewrite(declaration)) {
        if (in_class) return reason;
        tokens_.erase(declaration.begin, declaration.end);
        if (declaration.name) gpu_names_.emplace(tokens_[*declaration.name], *reason);
      }
      begin = declaration.end;
    }
    return std::nullopt;
  }

 private:
  // Returns the reason if the declaration must be removed.
  std::optional<std::string> rewrite(const Declaration& item) {
    using Kind = Declaration::Kind;
    if (item.kind == Kind::scope) return rewrite_scope(item.body + 1, tokens_.closing(item.body));
    const bool is_kernel = has_sequence(tokens_.range(item.begin, item.body), {kernel_attribute});
    auto reason = gpu_use(item.begin, item.body);
    if (reason && !is_kernel) return reason;
    if (reason) replace_gpu_types(item.begin, item.body);
    if (item.kind == Kind::type)
      return rewrite_scope(item.body + 1, tokens_.closing(item.body), true);
    if (item.kind == Kind::other) {
      rewrite_dynamic_shared(tokens_, item.begin, item.end);
      return std::nullopt;
    }

    const bool on_device =
        is_kernel || has_sequence(tokens_.range(item.begin, item.body), {device_attribute});
    if (!reason) reason = gpu_use(item.body, item.end);
    for (const Token& token : tokens_.range(item.body, item.end)) {
      if (!reason && !on_device && is_host_api(token.text)) reason = token.text;
    }
    if (reason) {
      if (tokens_.find("auto", item.begin, item.body) != item.body)
        return reason;  // The return type is unknown.
      tokens_.erase(item.body + 1, item.end - 1);
      tokens_.append(item.body, needs_gpu(*reason) + ';');
    } else if (on_device) {
      rewrite_device_function(tokens_, item.begin, item.body);
    }
    return std::nullopt;
  }

  // An experiment may name any kernel, so every kernel must stay declared.
  void replace_gpu_types(std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (!gpu_names_.contains(tokens_[i])) continue;
      std::size_t after = tokens_.after_angles(i + 1, end);
      while (tokens_[after] == "::") after = tokens_.after_angles(after + 2, end);
      tokens_.erase(i, after);
      tokens_.replace(i, "gpuexp::cpu::GpuType");
      i = after - 1;
    }
  }

  std::optional<std::string> gpu_use(std::size_t begin, std::size_t end) const {
    for (std::size_t i = begin; i < end; ++i) {
      if (starts_launch(tokens_, i)) return "it launches a kernel";
      const auto found = gpu_names_.find(tokens_[i]);
      if (found != gpu_names_.end() && !is_any(tokens_[i - 1], {".", "->"})) return found->second;
    }
    return std::nullopt;
  }

  TokenEditor& tokens_;
  GpuNames gpu_names_;
};

}  // namespace

std::string rewrite_for_cpu(std::string_view preprocessed, GpuNames gpu_names) {
  TokenEditor tokens(preprocessed);
  Rewriter(tokens, std::move(gpu_names)).rewrite_scope(0, tokens.size());
  return tokens.edited_text();
}

}  // namespace gpuexp::backend::cpu
