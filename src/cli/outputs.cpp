#include "cli/outputs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "report/csv.h"
#include "report/html/page.h"
#include "report/html/plots.h"
#include "report/text/table.h"
#include "results/file.h"
#include "results/outcome.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing) ||
         fs::absolute(a).lexically_normal() == fs::absolute(b).lexically_normal();
}

// Of any format, and however damaged: the header's first key tells.
bool is_results_file(const fs::path& file) {
  return fs::is_regular_file(file) && read_file(file, 64).starts_with("{\"format\"");
}

// `run --csv a.yaml b.yaml`, with --csv taken for a switch, must not cost a.yaml.
bool looks_like_input(const fs::path& file) {
  constexpr std::array endings{".yaml", ".yml", ".cu", ".cuh", ".h", ".npy", ".bin"};
  return std::ranges::count(endings, to_lower(file.extension().string())) > 0;
}

std::string csv(const results::Results& results, const Outputs& outputs) {
  return report::csv(results, outputs.csv_style == "comma" ? report::CsvStyle::comma
                                                           : report::CsvStyle::semicolon);
}

void write_files(const results::Results& results, const Outputs& outputs) {
  if (!outputs.csv.empty() && outputs.csv != "-") write_file(outputs.csv, csv(results, outputs));
  if (!outputs.html.empty()) write_file(outputs.html, report::html(results));
  if (outputs.plots.empty()) return;
  for (const auto& [name, svg] : report::plots(results))
    write_file(fs::path(outputs.plots) / name, svg);
}

}  // namespace

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "the output"); }

void tell(std::string_view lines) { std::cerr << printable(lines) + '\n'; }

bool stdout_takes_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

ExitCode exit_code_for(const std::vector<std::string>& reasons) {
  for (const std::string& reason : reasons) tell("gpuexp: " + reason);
  return reasons.empty() ? success : failed;
}

results::Results read_results(const std::vector<fs::path>& files) {
  std::vector<std::string> warnings;
  results::Results results = results::read(files, warnings);
  if (const auto warning = results::warning_about_references(results)) warnings.push_back(*warning);
  for (const std::string& warning : warnings) tell("gpuexp: warning: " + warning);
  return results;
}

void refuse_overwriting(const Outputs& outputs, const std::vector<fs::path>& inputs) {
  if (outputs.html == "-") throw InputError("--html needs a file's name; only --csv takes -");
  if (!outputs.csv.empty() && !outputs.html.empty() && is_same_file(outputs.csv, outputs.html)) {
    throw InputError("--csv and --html name the same file");
  }
  for (const std::string& output : {outputs.csv, outputs.html}) {
    if (output.empty() || output == "-") continue;
    const auto is_output = [&](const fs::path& input) { return is_same_file(input, output); };
    if (is_results_file(output) || looks_like_input(output) ||
        std::ranges::any_of(inputs, is_output)) {
      throw InputError(
          fmt::format("{} is an input or a results file; give the report another name", output));
    }
  }
}

// The files come first, since a closed pipe ends the program; but a full disk must not cost the
// table.
void present(const results::Results& results, const Outputs& outputs) {
  std::exception_ptr unwritten;
  try {
    write_files(results, outputs);
  } catch (const MachineError&) {
    unwritten = std::current_exception();
  }
  print(outputs.csv == "-" ? csv(results, outputs) : report::table(results, stdout_takes_colour()));
  if (unwritten) std::rethrow_exception(unwritten);
}

}  // namespace gpuexp::cli
