#include "cli/bundled.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "config/load.h"
#include "plan/plan.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

std::vector<fs::path> bundled_files() {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(fs::canonical(data_directory() / "configs"))) {
    if (entry.path().extension() == ".yaml") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::vector<Heading> experiments_in(const fs::path& file) {
  return plan::make_plan(config::load({file}), {}, {}).experiments();
}

// Adds the bundled file that is, or holds, `name`, and says whether it is the whole file.
bool add_bundled(const std::string& name, Located& located) {
  const std::vector<fs::path> files = bundled_files();
  auto file = std::ranges::find_if(
      files, [&](const fs::path& f) { return f.stem() == name || f.filename() == name; });
  const bool whole = file != files.end();
  std::vector<std::string> names;
  if (!whole) {
    file = std::ranges::find_if(files, [&](const fs::path& candidate) {
      names.push_back(candidate.stem());
      for (const Heading& heading : experiments_in(candidate)) names.push_back(heading.name);
      return std::ranges::count(names, name) > 0;
    });
  }
  if (file == files.end()) {
    throw InputError(fmt::format("'{}' is neither a file nor a bundled experiment{}", name,
                                 suggest(name, names)));
  }
  if (std::ranges::count(located.files, *file) == 0) located.files.push_back(*file);
  return whole;
}

}  // namespace

Located locate(const std::vector<std::string>& arguments) {
  Located located;
  std::vector<fs::path> whole_files;
  for (const std::string& argument : arguments) {
    const bool is_file = argument.find('/') != std::string::npos ||
                         (fs::exists(argument) && !fs::is_directory(argument));
    if (is_file) located.files.emplace_back(argument);
    if (is_file || add_bundled(argument, located)) {
      whole_files.push_back(located.files.back());
    } else {
      located.only.push_back(argument);
    }
  }
  if (located.only.empty()) return located;
  for (const fs::path& file : whole_files) {
    for (const Heading& heading : experiments_in(file)) located.only.push_back(heading.name);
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
    for (const Heading& heading : experiments_in(file)) {
      text += fmt::format("  {:<18} {}\n", heading.name, heading.question);
    }
  }
  print(text + "\nAny of these names works as a file: gpuexp run atomics\n");
  return success;
}

}  // namespace gpuexp::cli
