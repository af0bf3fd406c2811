// Modules as text: for the cache, and for the worker process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/module.h"
#include "compile/modules.h"

namespace gpuexp::compile {

// What the cache keeps of one build.
struct Manifest {
  std::string module_file;
  std::string module_hash;
  Module module;
};

std::string serialise(const Manifest& manifest);
std::string serialise(const Modules& modules);

// These trust their input.
Manifest parse_manifest(std::string_view bytes);
Modules parse_modules(std::string_view bytes);

}  // namespace gpuexp::compile
