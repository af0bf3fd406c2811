// Follows the registers of a PTX function, statement by statement, for the cures of `--what-if`.
#pragma once

#include <map>
#include <span>
#include <string>

#include "backend/cuda/code/ptx.h"

namespace gpuexp::backend::cuda {

class Registers {
 public:
  // Must be called after each statement, in their order.
  void follow(const Statement& statement);

  // Returns the operand that is the register written last, or the last operand if none is one.
  std::string_view newest_of(std::span<const std::string_view> operands) const;

  // A value that added code derives from the register `base` is computed once in a basic block.
  // ptxas would merge the copies too, but only after their length has kept it from unrolling.
  struct Derived {
    std::string name;     // of the added register that holds the value
    bool is_new = false;  // the caller must declare and compute it
  };
  Derived derive(std::string_view base, const std::string& code);

 private:
  std::map<std::string_view, int> written_at_;
  std::map<std::string_view, std::map<std::string, std::string>> derived_;  // by base and code
  int writes_ = 0;
  int added_ = 0;
};

}  // namespace gpuexp::backend::cuda
