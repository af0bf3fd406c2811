#include "cli/command_mistakes.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/bundled.h"
#include "support/error.h"
#include "support/files.h"
#include "support/ranges.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

std::string advice_on_option(const CLI::App& app, const CLI::App& command,
                             const std::string& word) {
  const auto takes = [&](const char* name) { return command.get_option_no_throw(name) != nullptr; };
  const std::string option = word.substr(0, word.find('='));
  const bool is_init = command.get_name() == "init";
  if (option == "-o" || option == "--out" || option == "--output") {
    if (is_init) return "; it prints the experiment, so save that with > experiment.yaml";
    if (takes("--out")) return "; --out FILE names the results file, and --csv FILE writes CSV";
  }
  auto names =
      collect(command.get_options(), [](const CLI::Option* each) { return each->get_name(); });
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("--"); });
  const auto takers = app.get_subcommands(
      [&](const CLI::App* other) { return other->get_option_no_throw(option) != nullptr; });
  if (!takers.empty() && option.starts_with("--") && !is_init)
    return "; that is an option of `gpuexp " + takers.front()->get_name() + '`';
  if (!takes("--flags") || did_you_mean(option, names)) return suggest(option, names);
  // An option of one letter may have its value in the next word.
  std::string for_nvcc =
      "; an option for nvcc is written --flags=" + (word.size() > 2 ? shell_word(word) : "OPTION");
  if (is_init) return for_nvcc + ", and the program's own arguments go after --";
  if (word.size() > 2 && !word.starts_with("--")) return for_nvcc;
  return "; a parameter is set with --set NAME=VALUE, an option for nvcc is written "
         "--flags=OPTION, and --help lists the other options";
}

}  // namespace

void check_command(CLI::App& app, const std::vector<std::string>& words) {
  const auto names =
      collect(app.get_subcommands({}), [](const CLI::App* each) { return each->get_name(); });
  if (words.empty() || words[0].starts_with('-') || contains(names, words[0])) return;
  if (!fs::exists(words[0]))
    throw InputError(fmt::format("'{}' is not a command{}", words[0], suggest(words[0], names)));
  std::vector<std::string> rest = words;
  const auto later = std::ranges::find_first_of(rest, names);
  const std::string command = later != rest.end() ? *later : command_for(words[0]);
  if (later != rest.end()) rest.erase(later);
  throw InputError(fmt::format("the command comes first; write: gpuexp {} {}", command,
                               join(collect(rest, shell_word), " ")));
}

std::string example_of_files(const CLI::App& app) {
  if (app.get_subcommands().empty()) return {};
  const std::string name = app.get_subcommands().front()->get_name();
  const char* files = name == "init"      ? "kernels.cu"
                      : name == "report"  ? "output/NAME.jsonl"
                      : name == "compare" ? "output/OLD.jsonl output/NEW.jsonl"
                                          : "experiment.yaml";
  return fmt::format(", as in: gpuexp {} {}", name, files);
}

void refuse_extra_word(const CLI::App& app) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  const std::string& name = command.get_name();
  const std::string word = app.remaining(/*recurse=*/true).at(0);
  if (word.starts_with('-') &&
      command.get_option_no_throw(word.substr(0, word.find('='))) != nullptr)
    throw InputError(fmt::format("the command comes first; write `{}` before '{}'", name, word));
  const std::string advice = word.starts_with('-') ? advice_on_option(app, command, word)
                             : name == "compare"
                                 ? "; give it two results files, the old and the new"
                             : name == "init" ? "; the program's arguments need --run before the --"
                                              : "; --help lists what it takes";
  throw InputError(fmt::format("`{}` does not take '{}'{}", name, word, advice));
}

std::string advice_on_exclusion(const CLI::App& app) {
  if (app.got_subcommand("init"))
    return "; keep --program if the program is built already, or --run to have it built";
  if (app.got_subcommand("run"))
    return "; --once only launches a variant, for ncu or compute-sanitizer, so leave it out to "
           "have gpuexp measure";
  return "; give each in a command of its own";
}

}  // namespace gpuexp::cli
