// One instruction, and which of the GPU's units it asks for.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::backend::cuda {

using Names = std::initializer_list<std::string_view>;

// SASS and PTX have one form, "@guard opcode.modifier.modifier operands", here in lower case.
struct Instruction {
  std::string guard;
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<std::string> operands;
  std::vector<std::size_t> next;  // the instructions that may run after it

  bool is(Names opcodes) const { return std::ranges::find(opcodes, opcode) != opcodes.end(); }

  // The first of the names that is among its modifiers, or nothing.
  std::string_view modifier(Names names) const {
    const auto* found = std::ranges::find_first_of(names, modifiers);
    return found == names.end() ? "" : *found;
  }
  bool has(Names names) const { return !modifier(names).empty(); }
};

// Its key in CodeFacts::instructions if it is arithmetic, a tensor-core instruction, a bulk or
// asynchronous copy, or an access to a matrix, texture or surface. Otherwise "".
std::string sass_kind(const Instruction& instruction);
std::string ptx_kind(const Instruction& instruction);

}  // namespace gpuexp::backend::cuda
