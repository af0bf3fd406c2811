#include "cli/bundled.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "config/load.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

std::vector<fs::path> bundled_files() {
  return files_in(fs::canonical(data_directory() / "configs"), ".yaml");
}

// Suggests an experiment file beside `missing`, or one of `names`.
std::string suggest_file(const fs::path& missing, std::vector<std::string> names = {}) {
  for (const char* ending : {".yaml", ".yml"}) {
    if (std::error_code absent; fs::exists(missing.string() + ending, absent))
      return fmt::format("; did you mean '{}{}'?", missing.string(), ending);
    for (const fs::path& file : files_in(fs::absolute(missing).parent_path(), ending))
      names.push_back(missing.parent_path() / file.filename());
  }
  return did_you_mean(missing.string(), names).value_or("; check the path, or see `gpuexp list`");
}

// Advises on a word that names no experiment, which often belongs to an option.
std::string advice_on_word(const std::string& word, bool follows_a_file,
                           const std::vector<std::string>& bundled) {
  if (word.find_first_not_of("0123456789^*.,=") == word.npos)
    return "; write an option's values with commas and no spaces, as in --set n=64,128";
  if (contains(word, '='))
    return "; each parameter needs its own --set, so write --set " + shell_word(word);
  std::error_code absent;
  if (fs::is_directory(word, absent))
    return fmt::format("; for the files in that folder, write {}/*.yaml", shell_word(word));
  if (follows_a_file && !contains(word, '.') && !fs::exists(word + ".yaml", absent))
    return "; if it is a variant or an experiment to keep, write --only " + shell_word(word);
  return suggest_file(word, bundled);
}

// Returns the bundled file that is or contains `name`, and whether `name` means the whole file.
std::pair<fs::path, bool> find_bundled(const std::string& name, bool follows_a_file) {
  const std::vector<fs::path> files = bundled_files();
  auto file = std::ranges::find_if(
      files, [&](const fs::path& f) { return f.stem() == name || f.filename() == name; });
  const bool whole = file != files.end();
  std::vector<std::string> names;
  if (!whole) {
    file = std::ranges::find_if(files, [&](const fs::path& candidate) {
      names.push_back(candidate.stem());
      for (const auto& experiment : config::load({candidate})) names.push_back(experiment.name);
      return contains(names, name);
    });
  }
  if (file == files.end()) {
    throw InputError(fmt::format("'{}' is neither a file nor a bundled experiment{}", name,
                                 advice_on_word(name, follows_a_file, names)));
  }
  return {*file, whole};
}

}  // namespace

std::string command_for(const fs::path& file) {
  return is_results_file(file)                                    ? "report"
         : file.extension() == ".cu" || file.extension() == ".py" ? "init"
                                                                  : "run";
}

Located locate(const std::vector<std::string>& arguments) {
  Located located;
  std::set<fs::path> whole;
  std::set<fs::path> in_part;
  for (const std::string& argument : arguments) {
    if (contains(argument, '/') || (fs::exists(argument) && !fs::is_directory(argument))) {
      if (std::error_code failed; !fs::exists(argument, failed) && !failed)
        throw InputError(fmt::format("there is no file '{}'{}", argument, suggest_file(argument)));
      if (is_results_file(argument))
        throw InputError(fmt::format(
            "{0} is a results file, not an experiment; to read it, write: gpuexp report {1}",
            argument, shell_word(argument)));
      located.files.emplace_back(argument);
      continue;
    }
    std::error_code absent;
    const auto [file, is_whole] =
        find_bundled(argument, fs::is_regular_file(arguments.front(), absent));
    if (!whole.contains(file) && !in_part.contains(file)) located.files.push_back(file);
    (is_whole ? whole : in_part).insert(file);
  }
  for (const fs::path& file : in_part) {
    for (const config::Experiment& experiment : config::load({file})) {
      if (!whole.contains(file) && !contains(arguments, experiment.name))
        located.left_out.insert(experiment.name);
    }
  }
  return located;
}

std::optional<fs::path> recorded_results(const fs::path& file) {
  const fs::path recorded = data_directory() / "output/h100" / (file.stem().string() + ".jsonl");
  std::error_code missing;
  if (!fs::equivalent(file, data_directory() / "configs" / file.filename(), missing) ||
      !fs::exists(recorded)) {
    return std::nullopt;
  }
  const fs::path nearby = fs::proximate(recorded);
  return *nearby.begin() == ".." ? fs::canonical(recorded) : nearby;
}

ExitCode list_bundled() {
  std::string text;
  for (const fs::path& file : bundled_files()) {
    text += file.stem().string() + '\n';
    for (const auto& experiment : config::load({file})) {
      text += fmt::format("  {:<18} {}\n", experiment.name, experiment.question);
    }
  }
  print(text + "\nAny of these names works as a file: gpuexp run atomics\n");
  return success;
}

}  // namespace gpuexp::cli
