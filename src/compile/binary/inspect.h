#pragma once

#include <filesystem>
#include <string_view>

#include "compile/module.h"
#include "compile/unit.h"

namespace gpuexp::compile {

// Reads the signatures, variables and code facts of the module that a toolchain has just built in
// `folder`, printing `log`. Its locations name `home`, where the module is to be kept. A function
// that should be a kernel and is not gets no entry.
Module inspect(const Unit& unit, const std::filesystem::path& folder, std::string_view log,
               const std::filesystem::path& home);

}  // namespace gpuexp::compile
