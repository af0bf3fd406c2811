// What compiling yields: modules on disk, and what is in them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "values/code_facts.h"
#include "values/element_type.h"

namespace gpuexp::compile {

// The type of a parameter or a variable.
struct Shape {
  enum class Form { value, pointer, supplied };  // gpuexp supplies a stream or a cuBLAS handle
  Form form = Form::value;
  std::optional<ElementType> element;  // what it, or what it points to, is made of, if one type
  bool is_bool = false;
  std::int64_t size_bytes = 0;
  std::int64_t align_bytes = 1;
  std::string type_name;
};

// Where something is in a module. In a cubin, `symbol` is its own. In a shared library, `symbol` is
// an exported function (see runtime/gpuexp/entries.h); without one, it is a variable at `offset`
// from the library's load address.
struct Location {
  std::string module;  // the file
  bool in_cubin = false;
  std::string symbol;
  std::int64_t offset = 0;
};

// A kernel or a function.
struct Entry {
  Location location;
  std::vector<Shape> parameters;
  std::optional<CodeFacts> code;  // in a cubin
};

struct Variable {
  Location location;
  std::string name;
  Shape shape;  // only its size is known unless the experiment names it
};

struct Module {
  std::string error;    // the compiler's, if it failed
  std::string missing;  // if so because the source lacks this file, function or variable
  std::vector<std::string> inputs;       // the files that the compiler read
  std::string identity;                  // a hash of the compiler and of those files
  std::map<std::string, Entry> entries;  // by the name that the experiment uses
  std::vector<Variable> variables;       // all that a run could change
};

}  // namespace gpuexp::compile
