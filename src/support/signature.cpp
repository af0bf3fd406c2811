#include "support/signature.h"

#include <boost/core/demangle.hpp>

#include "support/cpp_tokens.h"
#include "support/text.h"

namespace gpuexp {

std::string demangle(const std::string& symbol) {
  return is_mangled(symbol) ? boost::core::demangle(symbol.c_str()) : symbol;
}

Signature::Signature(const std::string& symbol) : name(symbol) {
  // Relocatable code has a prefix on its static kernels.
  const std::size_t start = symbol.starts_with("__nv_static_") ? symbol.find("__Z") + 1 : 0;
  if (symbol.compare(start, 2, "_Z") != 0) return;
  name = replace_all(demangle(symbol.substr(start)), "(anonymous namespace)::", "");
  // nvcc puts a static function that holds a lambda into a namespace that differs for each build.
  for (std::size_t at = 0;
       (at = name.find("_INTERNAL_")) != name.npos && contains(name.substr(at), "::");)
    name.erase(at, name.find("::", at) + 2 - at);
  if (name.starts_with("void ")) name.erase(0, 5);
  const std::vector<Token> tokens = tokenize(name);
  for (std::size_t at = 0; at < tokens.size(); at = closing_bracket(tokens, at) + 1) {
    if (tokens[at] != "(" || closing_bracket(tokens, at) + 1 != tokens.size()) continue;
    name.resize(tokens[at].offset);
    parameters = collect(TokenList(Tokens(tokens).subspan(at + 1)).items, text_of);
  }
}

std::string bare_name(const std::string& name) {
  const std::string plain = name.substr(0, name.find('<'));
  return plain.substr(plain.rfind(':') + 1);
}

}  // namespace gpuexp
