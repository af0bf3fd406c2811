// Decodes an instruction of PTX or SASS, and says which of the GPU's units runs it.
#pragma once

#include "backend/cuda/code/ptx.h"
#include "support/cpp_tokens.h"
#include "task/sites.h"

namespace gpuexp::backend::cuda {

// SASS and PTX share the form "@guard opcode.modifier.modifier operands".
struct Instruction {
  explicit Instruction(const Statement& statement);

  bool is(Spellings opcodes) const { return is_any(opcode, opcodes); }

  // Returns the first of `names` that is a modifier, or "". "shared" also matches "shared::cta".
  std::string_view modifier(Spellings names) const;
  bool has(Spellings names) const { return !modifier(names).empty(); }

  // Returns the size of a PTX instruction's type, such as 16 for ".v4.f32", or 0 if it has none.
  int type_bytes() const;

  std::string_view guard;
  std::string opcode;                  // in lower case
  std::vector<std::string> modifiers;  // in lower case, and with "kind::f16" shortened to "f16"
  std::vector<std::string_view> operands;
};

// Returns the key in CodeFacts::instructions for arithmetic, a tensor-core instruction, a bulk or
// asynchronous copy, or an access to a matrix, texture or surface. Otherwise returns "".
std::string kind_of(const Instruction& op, bool is_ptx);

// Returns the kinds of site that count a PTX instruction: `block`, and any of those after it.
std::vector<Site::Kind> operations_of(const Instruction& op);

}  // namespace gpuexp::backend::cuda
