// Divides by a constant with a multiplication, as nvcc does. ptxas alone would still divide.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::backend::cuda {

struct ConstantDivision {
  int bits = 32;
  bool is_signed = false;
  std::uint64_t divisor = 1;  // its bits
  std::string_view dividend;  // a register or a number
  std::string_view quotient;  // a register other than the dividend
  std::string_view scratch;   // likewise
};

// Returns PTX instructions, without their semicolons, that give the exact quotient.
std::vector<std::string> instructions_for(const ConstantDivision& division);

}  // namespace gpuexp::backend::cuda
