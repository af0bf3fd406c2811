#include "compile/build_inputs.h"

#include <unordered_set>

#include "backend/toolchain.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

// Returns the words of Makefile rules, without their targets.
std::vector<std::string> prerequisites(std::string_view rules) {
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const std::string_view pair = rules.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += rules[++i];
    } else if (pair == "\\\n" || rules[i] == ' ' || rules[i] == '\n') {
      words.emplace_back();
    } else {
      words.back() += rules[i];
    }
  }
  std::erase_if(words, [](const std::string& word) { return word.empty() || word.ends_with(':'); });
  return words;
}

// Returns the values of an option that nvcc takes as "-lx", "-l x", "-l=x,y" or "--library x".
std::vector<std::string> values_of(const Source& source, std::string_view name,
                                   const std::string& long_name) {
  std::vector<std::string> values;
  for (auto flag = source.flags.begin(); flag != source.flags.end(); ++flag) {
    const bool is_long = *flag == long_name || flag->starts_with(long_name + '=');
    if (!is_long && !flag->starts_with(name)) continue;
    std::string given = flag->substr(is_long ? long_name.size() : name.size());
    if (given.empty() && flag + 1 != source.flags.end()) given = *++flag;
    if (given.starts_with('=')) given.erase(0, 1);
    for (const std::string_view value : split(given, ',')) values.emplace_back(value);
  }
  return values;
}

// The open log sees neither the linker's libraries nor a missing include folder, which the
// preprocessor drops at its start.
std::vector<std::string> named_by_options(const Source& source) {
  std::vector<std::string> paths(source.include_directories.begin(),
                                 source.include_directories.end());
  for (const std::string& folder : values_of(source, "-L", "--library-path")) {
    for (const std::string& name : values_of(source, "-l", "--library")) {
      for (const char* ending : {".so", ".a"})
        paths.push_back(fs::path(folder) / ("lib" + name + ending));
    }
  }
  return paths;
}

// Returns the path that a compiler in `folder` meant, or "" if that is no input of the build.
std::string resolved(const std::string& word, const fs::path& folder) {
  if (word.starts_with('/')) {
    const bool is_input = !word.starts_with(folder.string()) && !word.starts_with("/dev/") &&
                          !word.starts_with("/proc/") && !word.starts_with("/sys/");
    return is_input || word.starts_with("/dev/shm/") ? word : "";
  }
  const std::string top = word.substr(0, word.find('/'));
  std::error_code no_link;
  const fs::path target = fs::read_symlink(folder / top, no_link);
  return no_link ? "" : target.string() + word.substr(top.size());
}

// One missing folder stands for all the files that were looked for beneath it.
fs::path highest_missing(fs::path path) {
  for (std::error_code absent; path.has_relative_path() && !fs::exists(path.parent_path(), absent);)
    path = path.parent_path();
  return path;
}

}  // namespace

std::vector<std::string> inputs_of_build(const Source& source, const fs::path& folder) {
  const auto text_of = [&](const char* name) {
    return fs::exists(folder / name) ? read_file(folder / name) : "";
  };
  std::vector<std::string> words = prerequisites(text_of(backend::inputs_file));
  const std::string opened = text_of(backend::open_log_file);
  for (const std::string_view word : split(opened, '\0')) words.emplace_back(word);
  std::ranges::move(named_by_options(source), std::back_inserter(words));
  std::vector<std::string> inputs;
  std::unordered_set<std::string> seen_words;
  std::unordered_set<std::string> seen_paths;
  for (const std::string& word : words) {
    if (word.empty() || !seen_words.insert(word).second) continue;
    const std::string path = highest_missing(resolved(word, folder));
    if (!path.empty() && !path.starts_with(folder.string()) && seen_paths.insert(path).second)
      inputs.push_back(path);
  }
  return inputs;
}

}  // namespace gpuexp::compile
