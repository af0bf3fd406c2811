// Results go to stdout and to files; everything else goes to stderr.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "report/text/printer.h"
#include "results/results.h"
#include "support/error.h"
#include "support/files.h"

namespace gpuexp::cli {

// A format that `run` and `report` can write besides the table.
struct Format {
  const char* option;
  const char* help;
  bool takes_stdout;
  std::string (*write)(const results::Results&, const Outputs&);
  std::string_view ending;  // --out refuses a name with this ending, unless it is empty
  bool (*is_such_a_report)(std::string_view start_of_file);
};
std::span<const Format> formats();

void print(std::string_view text);  // writes to stdout; throws MachineError
void tell(std::string_view lines);  // writes to stderr, with a newline
report::Screen screen_of_stdout();

// Prints each reason to stderr. Returns `failed` if there is any reason, and otherwise `success`.
ExitCode exit_code_for(const std::vector<std::string>& reasons);

bool is_results_file(const fs::path& file);
results::Results read_results(const std::vector<fs::path>& files, const Outputs& outputs);

// Throws InputError if a report would replace an input, a results file or another report.
void refuse_overwriting(const Outputs& outputs, const std::vector<fs::path>& inputs);

// Writes the files asked for, and prints the table or what replaces it.
void present(const results::Results& results, const Outputs& outputs);

// Prints the error, and writes a line of JSON for it if --json asks for those.
void present_refusal(const InputError& error, const Outputs& outputs);

// Throws InputError if the name that `--out` gives ends as a report's does.
void refuse_report_name(const std::string& results_file);

}  // namespace gpuexp::cli
