#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core_types/experiment_types.h"

namespace gpuexp {

// What the compiler made of one kernel.
struct CodeFacts {
  int registers = 0;
  std::int64_t shared_bytes = 0;  // static shared memory
  std::int64_t local_bytes = 0;   // the stack frame of each thread
  std::int64_t spill_bytes = 0;   // stores plus loads
  std::int64_t code_bytes = 0;    // the size of the machine code
  std::string hash;               // the machine code's hash, equal for identical code
  bool removed = false;           // the compiler left nothing with an effect

  // How often each kind of instruction that matters stands in the code (not how often it runs):
  //   "instructions", "loops", "barriers", "shuffles",
  //   "SPACE load BITS" and "SPACE store BITS", as in "global load 128",
  //   "SPACE atomic KIND", as in "global atomic add" or "shared atomic cas",
  //   "arithmetic TYPE" and "tensor FAMILY TYPE", as in "arithmetic fp32" or "tensor wgmma bf16",
  //   "bulk load", "bulk store", "bulk reduction", "async copy", "matrix load", "matrix store",
  //   "tmem load", "tmem store", "texture load", "surface load", "surface store", "surface atomic".
  // SPACE is global, shared, cluster, local or generic. The KIND "cas loop" is a compare-and-swap
  // that repeats until it succeeds. A kind that does not occur has no entry.
  std::map<std::string, int> instructions;
  std::string read_from;  // "SASS" or "PTX"; empty where the instructions are not known
};

// How fully one launch occupies a GPU.
struct Occupancy {
  int blocks_per_sm = 0;
  double fraction = 0;  // the resident share of the warps that an SM can hold
  std::string limiter;  // "threads", "registers", "shared memory" or "blocks"
  double waves = 0;
};

// One kernel launch of a variant.
struct KernelInfo {
  std::string name;
  Launch launch;
  std::string arguments;               // evaluated, as in "in, out + 16, 4096"
  std::optional<CodeFacts> code;       // unknown on the CPU device
  std::optional<Occupancy> occupancy;  // unknown on the CPU device
  std::int64_t repeats = 0;            // how many other launches this largest one represents
};

}  // namespace gpuexp
