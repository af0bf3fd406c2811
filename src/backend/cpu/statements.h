// Rewrites the statements of device code that no macro can turn into C++.
#pragma once

#include "backend/cpu/token_editor.h"

namespace gpuexp::backend::cpu {

// Returns an expression that ends the launch with "needs a GPU: WHAT".
std::string needs_gpu(std::string_view what);

// If [begin, end) declares `extern __shared__` arrays, binds them to the dynamic shared memory.
bool rewrite_dynamic_shared(TokenEditor& tokens, std::size_t begin, std::size_t end);

// Rewrites the device function that starts at `begin`, and whose body opens at `body`.
void rewrite_device_function(TokenEditor& tokens, std::size_t begin, std::size_t body);

}  // namespace gpuexp::backend::cpu
