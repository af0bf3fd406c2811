// Validates the keywords and file names that keys take. Literal values are validated on loading,
// and parameters' values on planning. Every function here throws InputError.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/experiment.h"
#include "core_types/element_type.h"

namespace gpuexp::config {

struct Keywords {
  std::string what;
  std::vector<std::string> words;
  const char* advice = "";  // ends the message for an unknown word

  // Returns the index of `word` in `words`, ignoring letter case.
  std::size_t index_of(const Text& word) const;
};

// The words of `caches` and `relations` are in the order of their enums.
inline const Keywords caches{"cache state", {"cold", "warm", "loop"}};
inline const Keywords relations{"relation", {"faster", "slower", "same"}};
inline const Keywords rule_words{
    "rule", {"exact", "skip"}, "\nA tolerance is written as `check: {BUFFER: {rtol: 1e-3}}`"};
inline const Keywords comparisons{"comparison", {"elements", "sum", "sorted"}};
inline const Keywords filters{"filter", {"point", "linear"}};
inline const Keywords nan_words{"rule for NaN", {"ok", "fail"}};

ElementType type_named(const Text& word);

// Returns the absolute path of the file, which must exist.
std::filesystem::path find_file(const std::filesystem::path& directory, const Text& path);

}  // namespace gpuexp::config
