// Finds clues in a kernel's source about how to run it.
#pragma once

#include <map>

#include "init/declarations.h"
#include "init/writing.h"

namespace gpuexp::init {

// One of the program's files, together with the headers that it includes.
struct SourceFile {
  fs::path path;
  std::vector<Token> tokens;
  std::vector<KernelDeclaration> kernels;  // only the kernels that have a body
  std::vector<VariableDeclaration> variables;
  std::map<std::string, std::string> aliases;  // the text of each macro, typedef and constant

  // Follows aliases as far as they go.
  std::string resolve(std::string text) const;
};

// Reads every file that is not already compiled. Throws InputError.
std::vector<SourceFile> read_sources(const Program& program, bool with_angle_brackets = false);

struct TypeClues {
  std::string element;  // with aliases and vectors resolved: "float" for `const float4*`
  int lanes = 1;        // 4 for `float4`
  int pointers = 0;
  bool is_const = false;
};

TypeClues clues_in(const std::string& type, const SourceFile& file);

// Describes how a kernel uses one of its pointer parameters.
struct PointerUse {
  enum class Extent { all, one_per_block, one };
  bool reads = false;  // Any use other than an assignment counts as a read.
  bool writes = false;
  bool atomically = false;
  Extent extent = Extent::all;
  int elements_per_index = 1;  // 3 for an index such as `3 * i`
};

PointerUse use_of(const KernelDeclaration& kernel, const std::string& pointer);

struct LaunchClues {
  int dimensions = 1;
  bool block_per_row = false;  // `blockIdx.x` is used as an index by itself.
  bool has_1d_blocks = false;  // The grid may have a y or z, but the threads use only x.
  bool cooperative = false;
  std::string block_size;  // the number or name that the kernel seems to be written for
};

LaunchClues launch_clues(const KernelDeclaration& kernel);

// Returns the element type of the first `extern __shared__` array, or "".
std::string dynamic_shared_in(Tokens tokens);

// Returns true if an index is compared with the parameter, as it would be with a size.
bool is_bound(const KernelDeclaration& kernel, const std::string& parameter);

// Returns true if each block advances by the parameter, as it would by the length of a row.
bool is_row_length(const KernelDeclaration& kernel, const std::string& parameter);

}  // namespace gpuexp::init
