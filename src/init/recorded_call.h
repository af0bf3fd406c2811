// Gives a recorded launch the names and types from its symbol and its source.
#pragma once

#include "init/clues.h"
#include "init/recorded_data.h"
#include "task/recording.h"

namespace gpuexp::init {

// Returns the variable's mangled name, by which the recorder finds it.
std::string symbol_of(const VariableDeclaration& variable);

struct RecordedCall {
  struct Array {
    std::string name;
    std::optional<ElementType> type;  // nullopt only for a variable of a struct type
    const recording::Memory* memory = nullptr;
    bool may_read = true;
    bool may_write = true;
    bool is_variable = false;  // a buffer that a device variable of this name holds

    std::int64_t size() const { return memory->size_bytes / size_of(*type); }
    bool changed() const { return memory->before != memory->after; }
  };
  // A number, a pointer into a buffer, or the fields of a vector or a struct.
  struct Item {
    std::string text;
    std::optional<std::size_t> buffer;
    std::int64_t offset_bytes = 0;
    std::vector<Item> fields;
    bool is_behind_pointer = false;  // the fields are in memory, and this is their address
  };
  struct Argument {
    std::string name;
    Item value;
  };

  const recording::Launched* launched = nullptr;
  const SourceFile* source = nullptr;
  std::string kernel;    // with its template arguments
  std::string function;  // that name, or the symbol if C++ cannot write the name, as with a lambda
  std::vector<Argument> arguments;
  std::vector<Array> buffers;
  std::vector<Array> symbols;  // variables that the program set and the kernel may read
  std::string gap;             // why the launch cannot become an experiment, or ""
};

RecordedCall read_call(const recording::Launched& launched, const std::vector<SourceFile>& sources,
                       RecordedData& data);

}  // namespace gpuexp::init
