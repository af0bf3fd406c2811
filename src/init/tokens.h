// Reads CUDA source without a compiler: only a macro for `__global__` is expanded, and only `#if 0`
// is evaluated.
#pragma once

#include <set>

#include "support/cpp_tokens.h"
#include "support/files.h"

namespace gpuexp::init {

// Returns the file's tokens, with each `#include "..."` file inserted once, and if asked, each that
// `#include <...>` finds in the folders. An include that is not found is left out. Throws
// InputError if a file cannot be read.
std::vector<Token> read_tokens(const fs::path& file,
                               const std::vector<fs::path>& include_directories,
                               bool with_angle_brackets = false);

// Returns the canonical paths of the other files that `read_tokens` reads.
std::set<fs::path> included_by(const fs::path& file,
                               const std::vector<fs::path>& include_directories,
                               bool with_angle_brackets = false);

}  // namespace gpuexp::init
