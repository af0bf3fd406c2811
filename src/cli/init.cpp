#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "backend/python/installation.h"
#include "cli/commands.h"
#include "cli/head_starts.h"
#include "cli/outputs.h"
#include "cli/recording.h"
#include "cli/run.h"
#include "config/load.h"
#include "core_types/to_string.h"
#include "init/starter.h"
#include "results/judge.h"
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
      throw InputError(fmt::format(
          "-D {}: expected NAME or NAME=VALUE, as in -D TILE=32, with one -D for each macro",
          define));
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

// Returns the line that lets `run` record the program again.
std::string recorded_key(const init::Program& program, const InitOptions& options) {
  const auto list = [](const auto& words) {
    return '[' +
           join(collect(words, [](const std::string& word) { return init::yaml_text(word); }),
                ", ") +
           ']';
  };
  return fmt::format("recorded: {{files: {}{}{}, host_code: \"{}\"}}", list(program.files),
                     options.arguments.empty() ? "" : ", args: " + list(options.arguments),
                     options.builds ? "" : ", program: " + init::yaml_text(options.program),
                     init::hash_of_host_code(program));
}

// Runs the experiments once, and marks each launch that does not give what it gave in the program.
// Returns whether there was any.
bool mark_failed_replays(const init::RecordedProgram::Written& written,
                         recording::Recording& recording) {
  bool has_marked = false;
  for (const results::Point& point : replay(written.text).points) {
    const auto& launches = written.experiments.at(point.index);
    for (std::size_t k = 0; k < launches.size(); ++k) {
      const results::Row& row = point.rows.at(k);
      if (!launches[k] || !results::has_failed(row)) continue;
      recording::Launched& launched = recording.launches[*launches[k]];
      const std::string reason = printable(split(row.reason, '\n')[0]);
      if (row.status == Status::wrong && k == 0 && launched.unrepeatable.empty()) {
        launched.unrepeatable = reason;
      } else {
        launched.gap = fmt::format("a replay fails ({}): {}", name_of(row.status), reason);
      }
      has_marked = true;
      if (k == 0) break;  // The others were checked against its output.
    }
  }
  return has_marked;
}

// Leaves in the recording only what a replay confirms. The drafts' data stays in the scratch
// folder.
void settle_by_replays(const init::RecordedProgram& recorded, ProgramRun& run) try {
  const auto write_draft = [&] {
    return recorded.write(run.recording, run.scratch.path() / "draft");
  };
  auto draft = write_draft();
  while (!draft.experiments.empty() && mark_failed_replays(draft, run.recording))
    draft = write_draft();
  remove_head_starts(draft, run.recording);
} catch (const InputError& error) {
  tell(std::string("gpuexp: the experiment needs an edit before it runs:\n") + error.what());
}

ExitCode record(const init::Program& program, const InitOptions& options) {
  const init::RecordedProgram recorded(program);
  if (!options.builds && access(options.program.c_str(), X_OK) != 0)
    throw InputError(fmt::format(
        "--program {}: {}; {}", options.program, std::strerror(errno),
        contains(options.program, ' ')
            ? "give only its path here, and its arguments last, after --"
            : "give the path of the program once it is built, or use --run to have it built"));
  defer_interrupts();
  ProgramRun run(recorded, options.builds ? "" : fs::absolute(options.program),
                 {.argv = options.arguments, .timeout_s = options.timeout_s});
  if (run.recording.launches.empty() && run.recording.counts.empty()) {
    return exit_code_for(
        {"no kernel was launched; if the program needs arguments, put them after --, as in `gpuexp "
         "init main.cu --run -- 1024`",
         run.ending});
  }
  settle_by_replays(recorded, run);
  const auto written = recorded.write(
      run.recording,
      options.data.empty() ? program.files.front().stem().string() + "-data" : options.data,
      recorded_key(program, options));
  if (!written.experiments.empty()) print(written.text);
  for (const std::string& gap : written.gaps) tell("gpuexp: " + gap);
  if (written.experiments.empty()) {
    std::vector<std::string> reasons{
        "none of the launches makes an experiment; for one to edit, run `gpuexp init` on the "
        "sources alone, without --run or --program"};
    if (!run.done.ok) reasons.push_back(run.ending);
    return exit_code_for(reasons);
  }
  const bool has_crashed =
      run.done.timed_out || WIFSIGNALED(run.done.status) ||
      std::ranges::any_of(run.recording.launches, &recording::Launched::failed);
  if (!run.done.ok)
    tell("gpuexp: " + run.ending +
         "\nWhat it had launched is recorded, but its outputs may be wrong.");
  return has_crashed ? failed : success;
}

}  // namespace

ExitCode print_starter(const InitOptions& options) {
  const fs::path first = options.files.front();
  if (is_python_file(first) || to_lower(first.extension().string()) == ".json") {
    if (options.builds || !options.program.empty())
      throw InputError(fmt::format(
          "--run and --program record a CUDA program, not Python; leave them out if {} is a "
          "problem like KernelBench's, or else write an experiment whose variants are {{python: "
          "FUNCTION}}",
          first.string()));
    print(backend::python::experiment_for_problem(options.files, options.data));
    return success;
  }
  const init::Program program = program_of(options);
  if (options.builds || !options.program.empty()) return record(program, options);
  print(init::starter_experiment(program));
  return success;
}

}  // namespace gpuexp::cli
