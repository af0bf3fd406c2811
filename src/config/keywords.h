// The fixed words that a key can take, and the files that it can name. Loading checks those that
// are written out, and planning those that a parameter gives. All of these throw InputError.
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

  // The word's place in `words`, whatever its letter case.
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

// The absolute path of a file that exists.
std::filesystem::path find_file(const std::filesystem::path& directory, const Text& path);

}  // namespace gpuexp::config
