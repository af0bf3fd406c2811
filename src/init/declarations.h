// Finds the kernels that a source file declares, without a compiler. Kernels that a macro makes are
// missed, so the result serves only messages and first guesses, and never decides what is compiled.
#pragma once

#include "init/tokens.h"

namespace gpuexp::init {

struct Parameter {
  std::string type;           // "const float*", or "class" or "int" for a template parameter
  std::string name;           // empty for an unnamed parameter
  std::string default_value;  // empty if there is no default
};

struct KernelDeclaration {
  std::string name;  // with its named namespaces: "image::blur"
  std::vector<Parameter> template_parameters;
  std::vector<Parameter> parameters;
  std::string signature;    // as written, on one line
  std::vector<Token> body;  // including the braces; empty for a prototype
};

// Returns the kernels in source order, `#include "..."` files included. Overloads share a name. The
// functions that take a file throw InputError if it cannot be read.
std::vector<KernelDeclaration> find_kernels(Tokens tokens);
inline auto find_kernels(const fs::path& file, const std::vector<fs::path>& include_directories) {
  return find_kernels(read_tokens(file, include_directories));
}

// A `__constant__` or `__device__` variable.
struct VariableDeclaration {
  std::string name;  // with its named namespaces
  std::string type;  // the element type
  bool is_constant = false;
  bool has_initialiser = false;
};
std::vector<VariableDeclaration> find_variables(Tokens tokens);

// Returns true if the identifier is in the code or macros of the file or its includes.
inline bool mentions(const fs::path& file, const std::vector<fs::path>& include_directories,
                     std::string_view identifier) {
  return has_sequence(read_tokens(file, include_directories), {identifier});
}

}  // namespace gpuexp::init
