// The commands that read saved results.
#include "cli/commands.h"
#include "cli/outputs.h"
#include "report/formats.h"
#include "results/outcome.h"

namespace gpuexp::cli {

ExitCode report_saved(const std::vector<std::string>& files, const Outputs& outputs) {
  const std::vector<fs::path> paths(files.begin(), files.end());
  refuse_overwriting(outputs, paths);
  const results::Results results = read_results(paths, outputs);
  present(results, outputs);
  return exit_code_for(results::failures(results, outputs.strict));
}

ExitCode compare_saved(const std::string& old_file, const std::string& new_file,
                       const Outputs& outputs) {
  refuse_overwriting(outputs, {old_file, new_file});
  const results::Results old_run = read_results({old_file}, outputs);
  const results::Results new_run = read_results({new_file}, outputs);
  const results::Comparison comparison = results::compare(old_run, new_run);
  const auto failures = outputs.strict ? comparison.strict_failures : std::vector<std::string>();
  for (const auto& [option, file] : outputs.files) {  // `compare` has only --markdown
    report::Markdown out;
    report::print_comparison(out, comparison);
    report::print_failures(out, failures);
    const std::string text = std::move(out).text();
    file == "-" ? print(text) : write_file(file, text);
  }
  if (!outputs.replace_the_table()) {
    report::Terminal out(screen_of_stdout());
    report::print_comparison(out, comparison);
    print(std::move(out).text());
  }
  return exit_code_for(failures);
}

}  // namespace gpuexp::cli
