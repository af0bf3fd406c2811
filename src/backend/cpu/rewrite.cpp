#include "backend/cpu/rewrite.h"

#include <algorithm>
#include <optional>

#include "backend/cpu/statements.h"

namespace gpuexp::backend::cpu {
namespace {

constexpr auto device_attribute = "gpuexp_device";  // runtime/cpu/prelude.h adds these.
constexpr auto kernel_attribute = "gpuexp_kernel";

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
