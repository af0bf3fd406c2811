#pragma once

#include "backend/device.h"

namespace gpuexp::backend {

// Each instance of a shared library is loaded on first use. These throw Crash if it will not load.

// Returns an exported symbol of the location's library, or null if it has none of that name.
void* find_in_library(const Location& library, const std::string& symbol);

// The next use of any library of host code loads it afresh, with its variables as they start.
void forget_host_libraries();

// Calls a function on this thread. Any exception from the function becomes a Crash.
// Returns the function's result if that is a bool.
std::optional<bool> call_in_library(const Location& function, void** arguments);

void* address_in_library(const Variable& variable);

}  // namespace gpuexp::backend
