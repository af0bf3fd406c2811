#pragma once

#include <string>

#include "init/writing.h"

namespace gpuexp::init {

// Returns a commented experiment file, guessed from the kernels that the files define. Throws
// InputError if a file cannot be read, or no file defines a kernel.
std::string starter_experiment(const Program& program);

}  // namespace gpuexp::init
