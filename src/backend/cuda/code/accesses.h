// Finds the accesses that a PTX instruction makes to global and shared memory.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backend/cuda/code/ptx.h"
#include "task/sites.h"

namespace gpuexp::backend::cuda {

struct MemoryAccess {
  Site::Kind kind = Site::Kind::unseen;  // An unseen access has no other fields set.
  unsigned flags = 0;                    // inspection::AccessFlags
  std::string_view operand;              // the address as it is written, with its brackets
  std::string_view base;                 // a register, a variable or a number
  std::int64_t offset = 0;
  int bytes = 0;
  std::string_view limit;  // the operand of cp.async that limits the bytes read, if any
  int lanes = 32;          // how many lanes supply an address
  std::vector<std::string_view> destinations;  // the registers that a load or an atomic fills
  int spare_bytes = 0;  // trailing bytes that the source may not have asked for
};

// An asynchronous copy makes two accesses, and most instructions make none.
std::vector<MemoryAccess> accesses_of(const Statement& instruction);

// Returns the address of an indexed load from constant memory, or the register that an integer
// division divides by. The probes count the different values that the lanes give those.
std::optional<MemoryAccess> value_operand_of(const Statement& instruction);

// The compiler may widen a load and leave its last registers unused. These count as spare bytes.
// An atomic whose result is unused loses its destinations.
void mark_unused(MemoryAccess& access, const std::function<bool(std::string_view)>& is_used);

// Flags the neighbouring shared-memory accesses of a basic block that ptxas may merge into one.
void mark_mergeable(std::span<MemoryAccess* const> accesses);

}  // namespace gpuexp::backend::cuda
