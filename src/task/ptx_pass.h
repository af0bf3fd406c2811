// The changes that gpuexp makes to a source's device code, for `--inspect` and `--what-if`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuexp {

// A change that takes one cost away from a line. Most make the kernel's results wrong.
enum class Cure {
  coalesced,
  no_bank_conflicts,
  uniform_constants,
  one_lane,    // one lane for each address makes the store or the atomic
  one_thread,  // the first thread of the block makes the store
  removed,     // the accesses to global and shared memory are left out
  no_global_memory,
  no_arithmetic,
  // The cures above read a switch, and so have a control with the same instructions. Those below
  // add no work of their own, and the unchanged code is their control.
  plain_store,
  plain_add,  // an atomic addition becomes a load, an addition and a store
  no_barrier,
  constant_divisor,
  approximate,
  in_float,
};
inline bool has_switch(Cure cure) { return cure < Cure::plain_store; }
inline bool is_for_atomics(Cure cure) {
  return cure == Cure::plain_store || cure == Cure::plain_add || cure == Cure::one_lane;
}

// What the lanes of a warp gave one instruction, as addresses or as divisors.
struct LanePattern {
  std::int64_t stride = 0;  // in bytes, between the neighbouring lanes of a group
  int group = 1;            // the lanes in each group; 1 if the addresses follow no stride
  bool is_always = false;   // every request that was counted had that stride and group
  // These are the bits that were always set, and those that varied, in the address of a group's
  // first lane, or in the divisor.
  std::uint64_t constant_bits = 0;
  std::uint64_t varying_bits = 0;
  auto operator<=>(const LanePattern&) const = default;
};

struct LineEdit {
  Cure cure = Cure::removed;
  std::string file;  // a file's name, without its folder; empty for every line of every file
  int line = 0;
  // The instructions to change, by their Site::name. If it is empty, all that the cure suits are.
  std::map<std::string, LanePattern> instructions;
  auto operator<=>(const LineEdit&) const = default;
};

struct PtxPass {
  std::vector<LineEdit> edits;
  bool is_control = false;  // the edits are made, but switched off
  bool adds_probes = false;
  int max_registers = 0;  // 0 leaves the number to ptxas
  auto operator<=>(const PtxPass&) const = default;
};

// Whether a PTX opcode, such as "red.global.add.f32", adds one number of 32 or 64 bits.
bool is_plain_addition(std::string_view opcode);

// Returns the intrinsic that approximates a function of the math library, as `__expf` does `exp`.
std::optional<std::string> approximation_of(std::string_view function);

}  // namespace gpuexp
