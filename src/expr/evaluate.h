// A stack machine that evaluates expressions on host and GPU. nvcc compiles it too, as C++17.
#pragma once

#include "expr/arithmetic.h"
#include "expr/element.h"

namespace gpuexp::expr {

// An instruction is trivially copyable and has no padding, so code uploads and hashes as bytes.
struct Instruction {
  std::int64_t operation;  // an Op
  std::int64_t operand;
};

struct StackMachine {
  const Instruction* code = nullptr;
  int size = 0;
  std::uint64_t seed = 0;
  const View* buffers = nullptr;  // the buffers that `name[index]` reads
};

// The operand stack. `compile` refuses an expression that would overflow it.
class Stack {
 public:
  static constexpr int capacity = 32;

  GPUEXP_HOST_DEVICE void push(Number number) {
    bits_[size_++] = number.is_real ? bit_cast<std::int64_t>(number.real) : number.whole;
    is_real_mask_ = is_real_mask_ << 1 | (number.is_real ? 1U : 0U);
  }
  GPUEXP_HOST_DEVICE Number pop() {
    const bool is_real = (is_real_mask_ & 1) != 0;
    is_real_mask_ >>= 1;
    const std::int64_t bits = bits_[--size_];
    return is_real ? real_number(bit_cast<double>(bits)) : whole_number(bits);
  }

 private:
  std::int64_t bits_[capacity];     // left uninitialised: clearing costs more than most expressions
  std::uint32_t is_real_mask_ = 0;  // one bit per entry; bit 0 is the top of the stack
  int size_ = 0;
};

// SplitMix64's output function: each bit of the input changes about half of the result's.
GPUEXP_HOST_DEVICE inline std::uint64_t mix(std::uint64_t x) {
  x += 0x9E37'79B9'7F4A'7C15ULL;
  x = (x ^ (x >> 30)) * 0xBF58'476D'1CE4'E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D0'49BB'1331'11EBULL;
  return x ^ (x >> 31);
}

// Returns a uniform number from 0 to the last float below 1, so a float cannot round it up to 1.
GPUEXP_HOST_DEVICE inline double uniform(std::uint64_t seed, std::int64_t site, std::int64_t i) {
  const std::uint64_t stream = mix(mix(seed) + static_cast<std::uint64_t>(site));
  const std::uint64_t bits = mix(stream ^ mix(static_cast<std::uint64_t>(i)));
  return static_cast<double>(bits >> 11) * (0x1p-53 - 0x1p-77);
}

// Returns a standard normal number, by the Box-Muller transform.
GPUEXP_HOST_DEVICE inline double normal(std::uint64_t seed, std::int64_t site, std::int64_t i) {
  const double radius = std::sqrt(-2 * std::log(1 - uniform(seed, site, i)));
  return radius * std::cos(6.283185307179586 * uniform(seed, ~site, i));
}

GPUEXP_HOST_DEVICE inline Number checked_load(const View& view, Number index, Fault& fault) {
  const std::int64_t i = to_whole(index, fault);
  return i >= 0 && i < view.size ? load(view, i) : fail(Fault::index_out_of_range, fault);
}

// Evaluates the code for element `i`. Writes `fault` only if the evaluation fails.
GPUEXP_HOST_DEVICE inline Number evaluate(const StackMachine& machine, std::int64_t i,
                                          Fault& fault) {
  Stack stack;
  Number top;
  Fault found = Fault::none;
  for (int next = 0; next < machine.size && found == Fault::none; ++next) {
    const auto op = static_cast<Op>(machine.code[next].operation);
    const std::int64_t operand = machine.code[next].operand;
    if (op <= Op::randn) stack.push(top);
    switch (op) {
      case Op::whole:
      case Op::index:
        top = whole_number(op == Op::index ? i : operand);
        break;
      case Op::real:
        top = real_number(bit_cast<double>(operand));
        break;
      case Op::rand:
        top = real_number(uniform(machine.seed, operand, i));
        break;
      case Op::randn:
        top = real_number(normal(machine.seed, operand, i));
        break;
      case Op::jump:
        next += static_cast<int>(operand);
        break;
      case Op::jump_if_false:
        if (!top.is_true()) next += static_cast<int>(operand);
        top = stack.pop();
        break;
      case Op::read:
        top = checked_load(machine.buffers[operand], top, found);
        break;
      default:
        top = op < Op::add ? apply(op, top, found) : apply(op, stack.pop(), top, found);
    }
  }
  if (found != Fault::none) fault = found;
  return top;
}

}  // namespace gpuexp::expr
