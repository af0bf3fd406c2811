// The one evaluator, for host and GPU. nvcc compiles this header too, as C++17.
#pragma once

#include "expr/element.h"

namespace gpuexp::expr {

// Trivially copyable, and without padding, so that code can be uploaded and hashed as bytes.
struct Instruction {
  std::int64_t operation;
  std::int64_t operand;
};

struct Machine {
  const Instruction* code = nullptr;
  int size = 0;
  std::uint64_t seed = 0;
  const View* buffers = nullptr;  // what `name[index]` reads
};

// Sets `fault` only if there is one.
GPUEXP_HOST_DEVICE inline Number evaluate(const Machine& machine, std::int64_t i, Fault& fault);

}  // namespace gpuexp::expr
