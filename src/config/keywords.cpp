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

std::string advice_for_path(const fs::path& directory, const std::string& path) {
  std::error_code error;
  if (fs::is_directory(directory / path, error)) return "; it is a folder, so name a file in it";
  if (path.starts_with('~') || contains(path, '$'))
    return "; '~' and variables are not expanded, so write the path out";
  if (contains(path, '{'))
    return "; to sweep files, list their paths under `params`, and write that parameter's name "
           "here";
  if (contains(path, "*.c") || contains(path, ".cu ") || contains(path, ".cu,"))
    return "; list the files one by one in square brackets, as in [main.cu, util.cu]";
  const std::string neighbour = suggest_neighbour(directory / path);
  if (path.starts_with('/')) return neighbour.empty() ? "; correct the path" : neighbour;
  return neighbour + "\nPaths start from the experiment's folder, " + directory.string();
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
  if (!word.text.empty() && is_digit(word.text[0])) {
    throw InputError(word.at,
                     "unknown type '{}'; a type is a word, such as int or float\nIn `args`, write "
                     "a parameter's name alone, as in [in, out, n]",
                     word.text);
  }
  // This is the `float32` of `np.float32`, or the `float` of `const float`.
  const std::string last = word.text.substr(word.text.find_last_of(". ") + 1);
  if (parse_element_type(last) && (contains(word.text, '.') || word.text == "const " + last))
    throw InputError(word.at, "unknown type '{}'; did you mean '{}'?", word.text, last);
  const auto names = element_type_names();
  throw InputError(
      word.at, "unknown type '{}'{}{}", word.text, suggest(word.text, names),
      did_you_mean(word.text, names)
          ? ""
          : "\nFor a typedef or a macro, write the type that it stands for; for a struct or a "
            "complex number, write its fields' type, and count each field in `size`");
}

fs::path find_file(const fs::path& directory, const Text& path) {
  const fs::path joined = directory / path.text;
  std::error_code error;
  if (fs::is_regular_file(joined, error)) {
    // Only the folder is resolved, because a symlinked source finds its includes beside the link.
    return fs::canonical(joined.parent_path(), error) / joined.filename();
  }
  throw InputError(path.at, "there is no file '{}'{}", path.text,
                   advice_for_path(directory, path.text));
}

}  // namespace gpuexp::config
