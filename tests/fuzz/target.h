// A fuzz target passes if its reader either accepts the input or throws InputError.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "support/error.h"

// Each target defines this, and includes this header once.
void read_input(std::string_view bytes);

inline void require(bool condition) {
  if (!condition) std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    read_input({data, size});
  } catch (const gpuexp::InputError&) {
    return 0;
  }
  return 0;
}
