// The places in a module's code that call a probe (runtime/gpuexp/probes.h).
#pragma once

#include <string>
#include <vector>

namespace gpuexp {

struct Site {
  enum class Kind {
    load,
    store,
    atomic,
    unseen,    // an access that the probes cannot follow
    constant,  // a load from `__constant__` memory, by an index
    divisor,   // of an integer division
    // A basic block has a site for each line that it stands on, and one more for each of the later
    // kinds of instruction that it has there. All of those share one number.
    block,
    barrier,
    division,  // a float's exact quotient, reciprocal or square root
    fp32,      // arithmetic in 32 bits or fewer
    fp64,
    tensor,
  };
  Kind kind = Kind::block;
  unsigned number = 0;
  std::size_t file = 0;  // an index into Sites::files
  int line = 0;
  int instructions = 0;        // how many of a basic block's instructions the site stands for
  std::string opcode;          // is set for an unseen access
  std::string name;            // tells the instruction from the others of its line
  bool returns_value = false;  // the code uses the result of this atomic
};

struct Sites {
  std::vector<std::string> files;
  std::vector<Site> all;
  unsigned numbers = 0;
  bool has_own_memory = false;  // the code may rightly use global memory that is in no buffer
  std::vector<std::string> compiled_files;  // linked objects, whose device code has no probes
};

}  // namespace gpuexp
