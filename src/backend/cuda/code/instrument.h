#pragma once

#include <functional>
#include <string>

#include "task/sites.h"

namespace gpuexp::backend::cuda {

// The source file that a `.file` directive names.
struct NamedFile {
  std::string path;
  bool is_users = true;  // A library's inlined code is attributed to the line that calls it.
};

// Returns the PTX with a probe call at the start of each basic block and before each access to
// global or shared memory, and adds those sites. PTX without the probes' code stays unchanged.
std::string instrument(std::string_view ptx,
                       const std::function<NamedFile(std::string_view)>& find_file, Sites& sites);

}  // namespace gpuexp::backend::cuda
