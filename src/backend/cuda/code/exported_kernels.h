// Tells which of a cubin's kernels its wrapper exports. runtime/gpuexp/entries.h names each of them
// in the symbol of a variable, its holder, or else takes its address.
#pragma once

#include <string>
#include <string_view>

namespace gpuexp::backend::cuda {

bool is_holder_of_name(std::string_view symbol);
bool names_kernel(const std::string& holder, const std::string& kernel);

// Replaces the body of every other kernel with a trap. A source may instantiate hundreds, and each
// would be rewritten and assembled again for every what-if. The code must not be relocatable.
std::string with_only_exported_kernels(std::string_view ptx, std::string_view wrapper);

}  // namespace gpuexp::backend::cuda
