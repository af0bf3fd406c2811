#pragma once

#include "backend/toolchain.h"

namespace gpuexp::backend::cuda {

// Whether the names that runtime/gpuexp/entries.h has left in the cubin all lead to their kernels.
bool finds_every_kernel(const fs::path& folder);

// As Toolchain's `read` and `disassemble`. The PTX stays beside the cubin, for want of a
// disassembler.
Module read_cubin(const Exports& exports, const fs::path& folder, std::string_view log,
                  const fs::path& home);
std::map<std::string, Disassembly> disassemble_cubin(const fs::path& home);

// Likewise for the cubins that went into a library of host functions, which stay beside it too.
ModuleFacts read_embedded_cubins(const fs::path& folder, std::string_view log,
                                 const fs::path& home);
std::map<std::string, Disassembly> disassemble_embedded_cubins(const fs::path& home);

}  // namespace gpuexp::backend::cuda
