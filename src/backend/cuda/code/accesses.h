// What a PTX instruction does to global and shared memory.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backend/cuda/code/ptx.h"
#include "task/sites.h"

namespace gpuexp::backend::cuda {

struct MemoryAccess {
  Site::Kind kind = Site::Kind::unseen;  // of which nothing more is known
  unsigned how = 0;                      // as inspection::How has it
  std::string_view base;                 // a register, a variable or a number
  std::int64_t offset = 0;
  int bytes = 0;
  std::string_view limit;              // an operand that has fewer bytes read, or none
  int lanes = 32;                      // that give an address
  std::vector<std::string_view> into;  // the registers that a load fills
  int spare_bytes = 0;                 // at its end, which the source may not have asked for
};

// A copy has two, and most instructions none.
std::vector<MemoryAccess> accesses_of(const Statement& instruction);

// The compiler may widen a load, and leave its last registers unused.
void mark_unused(MemoryAccess& access, const std::function<bool(std::string_view)>& is_used);

// ptxas makes one wide access of neighbouring ones to shared memory. Marks those that it may, among
// a basic block's.
void mark_runs(std::span<MemoryAccess* const> accesses);

}  // namespace gpuexp::backend::cuda
