#pragma once

#include "backend/device.h"

namespace gpuexp::backend {

// A library is loaded on first use, and stays loaded. A library that will not load throws Crash.

// Returns the address of an exported symbol, or null if the module has no symbol of that name.
void* find_in_library(const std::string& module, const std::string& symbol);

// Makes the module's next use load it afresh, so that its variables have their initial values.
void forget_library(const std::string& module);

// Calls a function on this thread. Any exception from the function becomes a Crash.
void call_in_library(const Location& function, void** arguments);

void* address_in_library(const Variable& variable);

}  // namespace gpuexp::backend
