#pragma once

#include <string>
#include <vector>

#include "expr/evaluate.h"
#include "support/error.h"

namespace gpuexp::expr {

// An expression of the index `i`, compiled to stack-machine code with all parameters folded in.
struct Program {
  std::vector<Instruction> code;
  std::uint64_t seed = 0;  // the seed of rand() and randn()
  std::string text;
  Position at;
};

bool uses(const Program& program, Op operation);
inline bool is_random(const Program& program) {
  return uses(program, Op::rand) || uses(program, Op::randn);
}

// Returns a phrase such as "divides by zero", which follows the expression's text in a message.
std::string describe(Fault fault);

// Returns the end of a fault's message, such as "; round it with floor() or ceil()".
std::string advice_for(Fault fault);
std::string advice_for(Fault fault, const Program& program);

}  // namespace gpuexp::expr
