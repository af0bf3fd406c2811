#include "config/keywords.h"

#include <algorithm>

#include "config/yaml_mistakes.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

// Returns "; did you mean 'x.cu'?", chosen from the folder's files with the same extension.
std::string suggest_neighbour(const fs::path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator next(path.parent_path(), error), end; next != end;
       next.increment(error)) {
    const bool has_same_extension =
        next->path().extension() == path.extension() && next->is_regular_file(error);
    if (has_same_extension) names.push_back(next->path().filename());
  }
  std::ranges::sort(names);
  return suggest(path.filename().string(), names);
}

}  // namespace

std::size_t Keywords::index_of(const Text& word) const {
  const auto found = std::ranges::find(words, to_lower(word.text));
  if (found != words.end()) return found - words.begin();
  check_space_after_colon(word.text, word.at);
  throw InputError(word.at, "unknown {} '{}'{}{}", what, word.text, suggest(word.text, words),
                   advice);
}

ElementType type_named(const Text& word) {
  if (const auto type = parse_element_type(word.text)) return *type;
  if (const auto vector = parse_vector_type(word.text)) {
    throw InputError(
        word.at,
        "unknown type '{0}'; write its scalar type, {1}, and count each {0} as {2} elements",
        word.text, name_of(vector->element), vector->lanes);
  }
  const bool is_number = !word.text.empty() && is_digit(word.text[0]);
  throw InputError(
      word.at, "unknown type '{}'{}{}", word.text, suggest(word.text, element_type_names()),
      is_number ? "\nIn `args`, write a parameter's name alone, as in [in, out, n]" : "");
}

fs::path find_file(const fs::path& directory, const Text& path) {
  const fs::path joined = directory / path.text;
  std::error_code error;
  if (fs::is_regular_file(joined, error)) {
    // Only the folder is resolved, because a symlinked source finds its includes beside the link.
    return fs::canonical(joined.parent_path(), error) / joined.filename();
  }
  throw InputError(path.at, "there is no file '{}'{}\nPaths start from the experiment's folder, {}",
                   path.text, suggest_neighbour(joined), directory.string());
}

}  // namespace gpuexp::config
