#pragma once

#include <string>

#include "backend/toolchain.h"

namespace gpuexp::compile {

// What to put into one module.
struct Unit {
  const backend::Toolchain* toolchain = nullptr;
  Source source;
  backend::Exports exports;
  std::string probed;  // a name that the source must declare, or the build fails
  auto operator<=>(const Unit&) const = default;

  // Returns the source file that the compiler reads: the defines, the user's file, and an entry for
  // each export. Users' text goes here and never on a command line, because nvcc hands its
  // arguments to a shell.
  std::string wrapper() const;
  // Writes the files that a toolchain finds in its folder: that wrapper, and one for each linked
  // file or, if that file is compiled already, a link to it.
  void write_into(const std::filesystem::path& folder) const;
};

}  // namespace gpuexp::compile
