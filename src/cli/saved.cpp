// The commands that read saved results.
#include "cli/commands.h"
#include "cli/outputs.h"
#include "report/text/compare.h"
#include "results/outcome.h"

namespace gpuexp::cli {

ExitCode report_saved(const std::vector<std::string>& files, const Outputs& outputs) {
  const std::vector<fs::path> paths(files.begin(), files.end());
  refuse_overwriting(outputs, paths);
  const results::Results results = read_results(paths);
  present(results, outputs);
  return exit_code_for(results::failures(results, outputs.strict));
}

ExitCode compare_saved(const std::string& old_file, const std::string& new_file, bool strict) {
  const results::Results old_run = read_results({old_file});
  const results::Results new_run = read_results({new_file});
  const report::Comparison comparison = report::compare(old_run, new_run, stdout_takes_colour());
  print(comparison.table);
  return strict ? exit_code_for(comparison.strict_failures) : success;
}

}  // namespace gpuexp::cli
