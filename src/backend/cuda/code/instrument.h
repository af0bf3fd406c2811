#pragma once

#include <functional>
#include <string>

#include "task/sites.h"

namespace gpuexp::backend::cuda {

// What one of the PTX's `.file` names stands for.
struct NamedFile {
  std::string path;
  bool is_users = true;  // a library's inlined code counts for the line that calls it
};

// The PTX, with a call of a probe at the start of each basic block and before each access to global
// or shared memory; `sites` gains those places. PTX without the probes' code stays as it is.
std::string instrument(std::string_view ptx,
                       const std::function<NamedFile(std::string_view)>& find_file, Sites& sites);

}  // namespace gpuexp::backend::cuda
