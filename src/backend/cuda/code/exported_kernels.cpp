#include "backend/cuda/code/exported_kernels.h"

#include <algorithm>
#include <set>

#include "backend/cuda/code/ptx_editor.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {

bool is_holder_of_name(std::string_view symbol) { return contains(symbol, "6gpuexp5named"); }

// A holder is like "gpuexp::named<void (*)(int), &(void k<1>(int))>". A nested name appears there
// without its parameters, and an `extern "C"` name appears with them.
bool names_kernel(const std::string& holder, const std::string& kernel) {
  std::string name = demangle(holder);
  const std::size_t start = name.find("), &");
  if (start == std::string::npos) return false;
  name = trim(std::string_view(name).substr(start + 4, name.size() - start - 5));
  const std::string own = demangle(kernel);
  return name == '(' + own + ')' || name == own || name.starts_with('(' + own + '(') ||
         own.starts_with(name + '(');
}

std::string with_only_exported_kernels(std::string_view ptx, std::string_view wrapper) {
  const std::vector<Statement> statements = read_statements(ptx);
  std::set<std::string> exported;  // holders and kernels
  for (const Statement& statement : statements) {
    if (statement.depth > 0 || !contains(statement.text, " gpuexp_entry_")) continue;
    for (const std::string_view word : words_in(statement.text)) exported.emplace(word);
  }
  // A kernel that C++ cannot name stands in the wrapper as its symbol.
  for (const std::string_view word : split(wrapper, ' ')) {
    if (word.starts_with("_Z")) exported.emplace(word.substr(0, word.find(')')));
  }
  const auto is_exported = [&](const std::string& kernel) {
    return std::ranges::any_of(exported, [&](const std::string& word) {
      return is_holder_of_name(word) ? names_kernel(word, kernel)
                                     : Signature(word) == Signature(kernel);
    });
  };

  constexpr std::string_view entry = ".entry ";
  std::string text;
  std::size_t copied = 0;
  bool is_unused = false;
  for (const Statement& statement : statements) {
    if (statement.depth == 0 && statement.kind == Statement::Kind::directive) {
      const std::size_t at = statement.text.find(entry);
      const auto words =
          words_in(at == std::string_view::npos ? "" : statement.text.substr(at + entry.size()));
      is_unused = !words.empty() && !is_exported(std::string(words[0]));
    }
    if (!is_unused) continue;
    const auto offset = static_cast<std::size_t>(statement.text.data() - ptx.data());
    if (statement.kind == Statement::Kind::open && statement.depth == 1)
      text.append(ptx.substr(copied, offset - copied)).append("{ trap").append(added_mark);
    if (statement.kind == Statement::Kind::close && statement.depth == 0) copied = offset;
  }
  return text.append(ptx.substr(copied));
}

}  // namespace gpuexp::backend::cuda
