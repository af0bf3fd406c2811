// What compiling yields: a module on disk, and what is in it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "task/task.h"

namespace gpuexp::backend {

// The type of a parameter or a variable, as the compiler saw it.
struct Type {
  enum class Form { value, pointer, supplied };  // gpuexp supplies a stream or a cuBLAS handle
  Form form = Form::value;
  std::optional<ElementType> element;  // of the value or the pointee, if it has a single one
  bool is_bool = false;
  std::int64_t size_bytes = 0;
  std::int64_t align_bytes = 1;
  std::string name;
};

// A kernel or a function.
struct Entry {
  Location location;
  std::vector<Type> parameters;
  std::optional<CodeFacts> code;  // of a GPU's kernel; the disassembly has its instructions
};

struct Module {
  std::string error;                     // the compiler's message, if the build failed
  bool exceeds_device = false;           // the build failed for want of shared memory or registers
  std::string missing;                   // the file or function whose absence failed the build
  std::vector<std::string> inputs;       // the paths that the compiler read or looked for
  std::string fingerprint;               // of those paths
  std::string identity;                  // a hash of the compiler, its options and that fingerprint
  std::map<std::string, Entry> entries;  // by the name that the experiment uses
  std::map<std::string, Type> symbols;   // by the name that the experiment uses
  std::vector<Variable> variables;       // all those that a run could change, the symbols first
  std::vector<std::string> unset;        // constants that are all zeros
  ModuleFacts facts;                     // of a library of host functions
};

}  // namespace gpuexp::backend
