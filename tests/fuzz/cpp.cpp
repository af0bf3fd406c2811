// Runs everything that reads C++: the tokeniser, function names, symbols, the CPU device's
// rewriting, and the declarations and guesses of `gpuexp init`.
#include <algorithm>

#include "backend/cpu/rewrite.h"
#include "config/function.h"
#include "init/starter.h"
#include "support/cpp_tokens.h"
#include "support/files.h"
#include "support/signature.h"
#include "support/text.h"
#include "target.h"

using namespace gpuexp;

namespace {

void check_tokens(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  std::size_t end = 0;
  for (const Token& token : tokens) {
    require(!token.text.empty() && token.offset >= end &&
            text.substr(token.offset).starts_with(token.text));
    end = token.offset + token.text.size();
  }
  // The items of a list, with the commas between them, cover the list.
  const TokenList list(tokens);
  std::size_t covered = 0;
  for (const Tokens item : list.items) covered += item.size() + 1;
  require(list.end <= tokens.size() && (list.items.empty() || covered == list.end + 1));
}

// The rewritten code must keep its lines, which the compiler's messages refer to.
void check_rewriting(const std::string& text) {
  const std::string source = "# 1 \"k.cu\"\n" + text;
  const std::string rewritten = backend::cpu::rewrite_for_cpu(source, {{"cub", "CUB"}});
  const auto spans_lines = [](const Token& token) {
    return token.text.find('\n') != std::string::npos;
  };
  require(std::ranges::count(rewritten, '\n') == std::ranges::count(source, '\n') ||
          text.find('#') != std::string::npos || std::ranges::any_of(tokenize(text), spans_lines));
}

void read_name(const std::string& line) try {
  const auto document = std::make_shared<Document>(Document{"e", line});
  config::parse_function({line, {document, 1, 1}}, {{"n", "T"}, {}});
} catch (const InputError&) {
  return;
}

// An #include must not reach a file outside the scratch folder.
bool includes_stay_in_folder(std::string text) {
  std::erase_if(text, [](char c) { return c == '\\' || c == '\r' || c == '\n'; });
  return text.find("\"/") == std::string::npos && text.find("../") == std::string::npos;
}

}  // namespace

void read_input(std::string_view bytes) {
  static const ScratchDirectory folder;
  const std::string text(bytes);
  check_tokens(text);
  check_rewriting(text);

  // The first line also serves as a function's name, and as a symbol. The system's demangler can
  // take exponential time on a long symbol.
  const std::string line(split(bytes, '\n').front());
  read_name(line);
  bare_name(Signature(line.substr(0, 64)).name);

  if (!includes_stay_in_folder(text)) return;
  write_file(folder.path() / "k.cu", text);
  init::starter_experiment({.files = {folder.path() / "k.cu"}});
}
