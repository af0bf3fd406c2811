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
    for (const fs::path& file : files_in(fs::absolute(missing).parent_path(), ending))
      names.push_back(missing.parent_path() / file.filename());
  }
  return did_you_mean(missing.string(), names).value_or("; check the path, or see `gpuexp list`");
}

// Returns the bundled file that is or contains `name`, and whether `name` means the whole file.
std::pair<fs::path, bool> find_bundled(const std::string& name) {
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
    if (contains(name, '=') || parse_count(name))
      throw InputError(fmt::format(
          "'{}' is neither a file nor a bundled experiment; each parameter needs its own --set, "
          "with commas and no spaces between values: --set n=64,128 --set block=256",
          name));
    throw InputError(fmt::format("'{}' is neither a file nor a bundled experiment{}", name,
                                 suggest_file(name, names)));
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
    const auto [file, is_whole] = find_bundled(argument);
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
