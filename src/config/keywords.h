// Validates the keywords and file names that keys take. Literal values are validated on loading,
// and parameters' values on planning. Every function here throws InputError.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/experiment.h"
#include "core_types/element_type.h"

namespace gpuexp::config {

struct Choice {
  std::string what;
  std::vector<std::string> words;

  // Returns the index of `word` in `words`, ignoring letter case.
  std::size_t index_of(const Text& word) const;
};

// The words of `caches` and `relations` are in the order of their enums.
inline const Choice caches{"cache state", {"cold", "warm", "loop"}};
inline const Choice relations{"relation", {"faster", "slower", "same"}};
inline const Choice rule_words{"rule", {"exact", "skip"}};
inline const Choice comparisons{"comparison", {"elements", "sum", "sorted"}};
inline const Choice filters{"filter", {"point", "linear"}};
inline const Choice nan_words{"rule for NaN", {"ok", "fail"}};

ElementType type_named(const Text& word);

// Returns the absolute path of the file, which must exist.
std::filesystem::path find_file(const std::filesystem::path& directory, const Text& path);

}  // namespace gpuexp::config
