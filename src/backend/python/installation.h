// The user's Python: GPUEXP_PYTHON, or python3 in PATH. It is asked only when an experiment needs
// it.
#pragma once

#include <string>
#include <vector>

#include "core_types/device_info.h"
#include "task/data.h"

namespace gpuexp::backend::python {

struct Installation {
  std::string executable;
  std::string version;  // "Python 3.12.3, PyTorch 2.11.0+cu130"
  std::string cuda;     // the version that PyTorch was built with, as in "13.0", or ""
  std::string problem;  // why the interpreter is of no use; the other members are then unset
};
const Installation& installation();

// Returns the reason why PyTorch cannot work on that device, or "".
std::string why_unusable(const DeviceTraits& device);

// Returns the command that starts a worker inside the interpreter.
std::vector<std::string> worker_command();

// Returns an experiment for a problem and its solutions, in one of the forms that docs/problems.md
// describes. Sources that those files hold are saved in `folder`. Throws InputError or
// MachineError.
std::string experiment_for_problem(const std::vector<std::string>& files,
                                   const std::string& folder);

// Returns the source with the headers and options that PyTorch compiles an extension with.
Source as_extension(Source source);

}  // namespace gpuexp::backend::python
