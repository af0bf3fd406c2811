#pragma once

#include "compile/module.h"
#include "device/device.h"

namespace gpuexp::device {

// Shared libraries are loaded on first use, and stay. These throw Crash if one will not load.

// An exported symbol of the module, or null if it has none of that name.
void* find_in_library(const std::string& module, const std::string& symbol);

// Calls a function on this thread.
void call_in_library(const Invocation& call);

void* address_in_library(const compile::Variable& variable);

}  // namespace gpuexp::device
