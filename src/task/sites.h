// The places in a module's code that call a probe (runtime/gpuexp/probes.h), for `--inspect`.
#pragma once

#include <string>
#include <vector>

namespace gpuexp {

struct Site {
  enum class Kind { block, load, store, atomic, unseen };
  Kind kind = Kind::block;
  // A basic block stands on several lines, and has a site for each, with one number.
  unsigned number = 0;
  std::size_t file = 0;  // an index into Sites::files
  int line = 0;
  int instructions = 0;  // the number of a basic block's instructions on this line
  std::string opcode;    // is set for an access that the probes cannot follow
};

struct Sites {
  std::vector<std::string> files;
  std::vector<Site> all;
  unsigned numbers = 0;
  bool has_own_memory = false;  // the code may rightly use global memory that is in no buffer
  std::vector<std::string> compiled_files;  // linked objects, whose device code has no probes
};

}  // namespace gpuexp
