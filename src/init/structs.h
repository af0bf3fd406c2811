// Finds the fields of a struct in its source.
#pragma once

#include <cstdint>
#include <optional>

#include "init/clues.h"

namespace gpuexp::init {

// One number or pointer. Arrays, vectors and inner structs are flattened.
struct StructField {
  std::string name;
  TypeClues type;
  std::int64_t at_byte = 0;
};

struct StructLayout {
  std::vector<StructField> fields;
  std::int64_t size_bytes = 0;
  std::int64_t align_bytes = 1;
};

// Returns nullopt unless the type is plain: no base, template, union or bit field, and no padding
// beyond what its numbers and pointers need one after another.
std::optional<StructLayout> layout_of(const TypeClues& type, const SourceFile& source,
                                      int depth = 0);

}  // namespace gpuexp::init
