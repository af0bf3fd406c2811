// Reads what runtime/gpuexp/entries.h has put into a module, for any toolchain.
#pragma once

#include <functional>
#include <optional>

#include "backend/elf.h"
#include "backend/toolchain.h"

namespace gpuexp::backend {

// Reads the module's functions and variables. `locate` finds each by its id; nullopt leaves it out.
Module read_entries(const Elf& elf, const Exports& exports,
                    const std::function<std::optional<Location>(int)>& locate);

// Reads the entries of a shared library, which exports one function for each entry.
Module read_library(const Elf& elf, const Exports& exports, const fs::path& home);

// Returns true if the symbol is a variable of the user's that a run could change.
bool is_users_variable(const Elf& elf, const Elf::Symbol& symbol);

}  // namespace gpuexp::backend
