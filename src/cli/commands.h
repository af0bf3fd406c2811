// The commands and their options. Each command returns the exit code, or throws.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "results/outcome.h"

namespace gpuexp::cli {

enum ExitCode { success = 0, failed = 1, bad_input = 2, bad_machine = 3, interrupted = 130 };

// Selects the points to run, and the device.
struct Selection {
  std::vector<std::string> files;
  plan::Options options;
  std::string device = "auto";
};

struct Outputs {
  std::map<std::string, std::string> files;  // file names by option, such as "--csv"; "-" is stdout
  std::string csv_style = "comma";
  std::string plots;
  bool strict = false;
  std::optional<double> margin;  // overrides the margin in the results file
  results::Scope scope = results::Scope::plan;
  bool follows_a_run = false;  // under --watch, the JSON file keeps the lines of earlier runs

  bool replace_the_table() const {
    return std::ranges::any_of(files, [](const auto& file) { return file.second == "-"; });
  }
};

struct RunOptions {
  Selection selection;
  Outputs outputs{.scope = results::Scope::shard};
  std::string out;
  bool keeps_results = true;
  bool resume = false;
  bool what_if = false;
  results::Shard shard;
  std::vector<std::string> metrics;
  std::vector<std::string> command_line;
};

struct ExplainOptions {
  Selection selection;
  std::string arch;
  bool listing = false;
  bool diff = false;
};

struct InitOptions {
  std::vector<std::string> files, include_directories, defines, flags;
  bool builds = false;
  std::string program;  // the path of an executable that is already built
  std::vector<std::string> arguments;
  std::string data;
  double timeout_s = 60;
};

ExitCode print_starter(const InitOptions& options);
ExitCode run(const RunOptions& options);
ExitCode watch(RunOptions options);
ExitCode run_once(const Selection& selection);
ExitCode print_plan(const Selection& selection);
ExitCode explain(const ExplainOptions& options);
ExitCode report_saved(const std::vector<std::string>& files, const Outputs& outputs);
ExitCode compare_saved(const std::string& old_file, const std::string& new_file,
                       const Outputs& outputs);
ExitCode list_bundled();
ExitCode list_devices();
ExitCode test_device(const std::string& device);

// Reads the command line, and carries out its command.
ExitCode dispatch(int argc, char** argv);

}  // namespace gpuexp::cli
