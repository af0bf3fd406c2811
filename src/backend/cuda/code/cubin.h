#pragma once

#include "backend/elf.h"
#include "backend/toolchain.h"

namespace gpuexp::backend::cuda {

bool is_kernel(const Elf::Symbol* symbol);
bool is_constant(const Elf& elf, const Elf::Symbol& symbol);  // a `__constant__` variable

// Returns true if every name that runtime/gpuexp/entries.h left in the cubin identifies a kernel.
bool finds_every_kernel(const fs::path& folder);

// These functions implement Toolchain's `read` and `disassemble`. The PTX is kept beside the cubin,
// to be listed when there is no disassembler.
Module read_cubin(const Exports& exports, const fs::path& folder, std::string_view log,
                  const fs::path& home);
std::map<std::string, Disassembly> disassemble_cubin(const fs::path& home);

// These functions read and disassemble the cubins in a host library, and keep them beside it.
ModuleFacts read_embedded_cubins(const fs::path& folder, std::string_view log,
                                 const fs::path& home);
std::map<std::string, Disassembly> disassemble_embedded_cubins(const fs::path& home);

}  // namespace gpuexp::backend::cuda
