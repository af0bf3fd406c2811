#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "backend/python/installation.h"
#include "backend/select.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "compile/diagnostics.h"
#include "compile/unit.h"
#include "config/load.h"
#include "init/recorded.h"
#include "init/starter.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

init::Program program_of(const InitOptions& options) {
  init::Program program{{},
                        {options.include_directories.begin(), options.include_directories.end()}};
  for (const std::string& directory : options.include_directories)
    config::read_flags({"-I" + directory});
  config::Flags flags = config::read_flags(options.flags);
  for (const fs::path& directory : flags.include_directories)
    program.include_directories.push_back(fs::proximate(directory));
  program.flags = std::move(flags.others);
  program.defines = std::move(flags.defines);
  for (const std::string& define : options.defines) {
    const std::size_t equals = define.find('=');
    const std::string name = define.substr(0, equals);
    if (!expr::is_identifier(name) || contains(define, '\n'))
      throw InputError(fmt::format("-D {}: expected NAME or NAME=VALUE", define));
    std::erase_if(program.defines, [&](const auto& earlier) { return earlier.first == name; });
    program.defines.emplace_back(name,
                                 equals == std::string::npos ? "1" : define.substr(equals + 1));
  }
  // `*.cu` often matches files that another source includes, and those must not be compiled twice.
  std::set<fs::path> included;
  for (const std::string& file : options.files) {
    if (!is_compiled(file)) included.merge(init::included_by(file, program.include_directories));
  }
  for (const std::string& file : options.files) {
    if (included.insert(fs::weakly_canonical(file)).second) program.files.emplace_back(file);
  }
  if (program.files.empty()) program.files.emplace_back(options.files.front());
  std::ranges::stable_partition(program.files,
                                [](const fs::path& file) { return file.extension() == ".cu"; });
  return program;
}

fs::path build_program(const init::Program& program, const backend::Toolchain& toolchain,
                       const fs::path& folder) {
  Source source{.file = fs::absolute(program.files.front()),
                .defines = program.defines,
                .flags = program.flags};
  for (const fs::path& file : std::span(program.files).subspan(1)) {
    if (is_linkable(file)) source.linked.push_back(fs::absolute(file));
  }
  for (const fs::path& directory : program.include_directories)
    source.include_directories.push_back(fs::absolute(directory));
  compile::Unit{&toolchain, source}.write_into(folder);
  const Finished done = toolchain.build(source, folder);
  compile::refuse_overridden_defines(source, done.output);
  if (done.ok) return folder / backend::module_file;
  throw InputError(
      "the program does not build; give all its sources, and any -I, -D or --flags that it needs, "
      "or build it yourself and use --program\n" +
      compile::compiler_complaint(done.output));
}

// Describes how the program ended, with the last lines that it printed.
std::string describe_failure(const Finished& run, double timeout_s) {
  constexpr std::ptrdiff_t max_lines = 10;
  std::string failure =
      run.timed_out ? fmt::format(
                          "the program was still running after {} s, and was stopped; if it needs "
                          "longer, raise --timeout",
                          timeout_s)
      : WIFSIGNALED(run.status)
          ? fmt::format("the program crashed ({})", strsignal(WTERMSIG(run.status)))
          : fmt::format("the program ended with exit code {}", WEXITSTATUS(run.status));
  const auto lines = split(trim(run.output), '\n');
  for (auto line = lines.end() - std::min(std::ssize(lines), max_lines); line != lines.end();
       ++line) {
    if (!line->empty()) failure += "\n  " + printable(line->substr(0, 200));
  }
  return failure;
}

ExitCode record(const init::Program& program, const InitOptions& options) {
  const init::RecordedProgram recorded(program);
  const backend::Backend& backend = backend::select(backend::Choice::parse("auto")).backend;
  Command command{.environment = backend.recorder_environment(), .timeout_s = options.timeout_s};
  if (command.environment.empty())
    throw MachineError(
        "recording a program needs a GPU; without --run or --program, init guesses from the "
        "source");
  if (!options.builds && access(options.program.c_str(), X_OK) != 0)
    throw InputError(fmt::format("--program {}: {}", options.program, std::strerror(errno)));

  defer_interrupts();
  const ScratchDirectory scratch;
  command.argv = options.arguments;
  command.argv.insert(
      command.argv.begin(),
      options.builds
          ? build_program(program, *backend.program_toolchain(backend.describe(0)), scratch.path())
          : fs::absolute(options.program));
  const fs::path folder = scratch.path() / "recording";
  recording::save(folder, recorded.request());
  command.environment.push_back(fmt::format("{}={}", recording::folder_variable, folder.string()));
  const Finished run = run_command(command);

  const recording::Recording recording = recording::read(folder);
  const std::string failure = describe_failure(run, options.timeout_s);
  if (recording.launches.empty() && recording.counts.empty()) {
    return exit_code_for(
        {"no kernel was launched; if the program needs arguments, put them after --", failure});
  }
  const auto written = recorded.write(
      recording,
      options.data.empty() ? program.files.front().stem().string() + "-data" : options.data);
  if (written.experiments > 0) print(written.text);
  for (const std::string& gap : written.gaps) tell("gpuexp: " + gap);
  if (written.experiments == 0)
    return exit_code_for({"none of the launches makes an experiment", failure});
  const bool has_crashed = run.timed_out || WIFSIGNALED(run.status) ||
                           std::ranges::any_of(recording.launches, &recording::Launched::failed);
  if (!run.ok)
    tell("gpuexp: " + failure +
         "\nWhat it had launched is recorded, but its outputs may be wrong.");
  return has_crashed ? failed : success;
}

}  // namespace

ExitCode print_starter(const InitOptions& options) {
  const fs::path first = options.files.front();
  if (is_python_file(first) || to_lower(first.extension().string()) == ".json") {
    if (options.builds || !options.program.empty())
      throw InputError(
          "--run and --program record a CUDA program; leave them out for a problem file");
    print(backend::python::experiment_for_problem(options.files, options.data));
    return success;
  }
  const init::Program program = program_of(options);
  if (options.builds || !options.program.empty()) return record(program, options);
  print(init::starter_experiment(program));
  return success;
}

}  // namespace gpuexp::cli
