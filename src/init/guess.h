// Makes a first guess at an experiment, for kernels that take the same arguments.
#pragma once

#include <string>
#include <vector>

#include "init/clues.h"

namespace gpuexp::init {

// One line of YAML.
struct Setting {
  std::string key;
  std::string value;
  std::string comment;
};

struct GuessedVariant {
  std::string name;
  std::string kernel;  // with its template arguments
  std::string launch;
  std::string signature;
};

struct Guess {
  std::vector<Setting> params;
  std::vector<std::string> smoke;     // small sizes, like "n: 4096"
  std::vector<std::string> check_at;  // sizes that leave one element in the last tile
  std::vector<Setting> buffers;
  std::vector<Setting> symbols;
  std::vector<std::string> args;
  std::vector<std::string> gaps;  // what the user must fill in before the experiment runs
  std::vector<GuessedVariant> variants;
};

Guess guess_experiment(const std::vector<KernelDeclaration>& kernels, const SourceFile& file);

}  // namespace gpuexp::init
