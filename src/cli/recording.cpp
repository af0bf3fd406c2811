#include "cli/recording.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>

#include "backend/select.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "compile/diagnostics.h"
#include "compile/unit.h"
#include "config/load.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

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
                          "longer, give init more seconds, as in --timeout {}",
                          timeout_s, 10 * timeout_s)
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

class LiveProgramRecorder final : public plan::ProgramRecorder {
 public:
  explicit LiveProgramRecorder(bool may_run) : may_run_(may_run) {}

  bool has_changed(const config::Recorded& program, const Source& source) override {
    const std::lock_guard lock(mutex_);
    std::string& hash = hashes_[{program.files, source.include_directories}];
    if (hash.empty()) hash = init::hash_of_host_code({program.files, source.include_directories});
    return hash != program.host_code;
  }

  const Recording& record(const config::Recorded& program, const Source& source,
                          const fs::path& folder) override {
    const std::lock_guard lock(mutex_);
    const init::Program to_build{program.files, source.include_directories, source.defines,
                                 source.flags};
    const auto [known, is_new] = recordings_.try_emplace({to_build, program.arguments});
    try {
      if (is_new)
        known->second =
            record_again(to_build, {program.arguments, folder, {}, InitOptions().timeout_s});
    } catch (const InputError& error) {
      known->second.obstacle = split(split(error.what(), '\n')[0], ';')[0];
    } catch (const MachineError& error) {
      known->second.obstacle = split(error.what(), ';')[0];
    }
    return known->second;
  }

 private:
  Recording record_again(const init::Program& program, const Command& command) {
    if (!may_run_) return {.obstacle = "only `gpuexp run` records it again"};
    const init::RecordedProgram recorded(program);
    const ProgramRun& run = runs_.emplace_back(recorded, "", command);
    const auto written = recorded.write(run.recording, run.scratch.path() / "data");
    if (written.experiments.empty())
      return {.obstacle =
                  written.gaps.empty() ? std::string(split(run.ending, '\n')[0]) : written.gaps[0]};
    const plan::Plan plan = plan::make_plan(
        config::load_text(written.text, run.scratch.path() / "recorded.yaml"), {}, h100());
    Recording recording;
    for (std::size_t i = 0; i < plan.size(); ++i) recording.points.push_back(plan.point(i));
    // `init` gave these other contents, which are no input that the program could have changed.
    for (const init::HeadStart& each : written.head_starts)
      recording.points[each.experiment].buffers[each.buffer].init.reset();
    return recording;
  }

  using Paths = std::vector<fs::path>;
  bool may_run_;
  std::mutex mutex_;
  std::list<ProgramRun> runs_;  // they hold the recordings' data
  std::map<std::pair<Paths, Paths>, std::string> hashes_;
  std::map<std::pair<init::Program, std::vector<std::string>>, Recording> recordings_;
};

}  // namespace

ProgramRun::ProgramRun(const init::RecordedProgram& program, fs::path executable, Command command) {
  const backend::Backend& backend = backend::select(backend::Choice::parse("auto")).backend;
  command.environment = backend.recorder_environment();
  if (command.environment.empty())
    throw MachineError(
        "recording a program needs a GPU; leave out --run or --program, and init guesses the "
        "launches from the source");
  if (backend.describe(0).has_old_driver())
    throw MachineError(
        "recording a program needs a driver for CUDA 12.4 or newer; update the NVIDIA driver to "
        "550 or newer, or leave out --run or --program, and init guesses the launches from the "
        "source");
  if (executable.empty())
    executable = build_program(program.program(), *backend.program_toolchain(backend.describe(0)),
                               scratch.path());
  command.argv.insert(command.argv.begin(), executable);
  const fs::path folder = scratch.path() / "recording";
  recording::save(folder, program.request());
  command.environment.push_back(fmt::format("{}={}", recording::folder_variable, folder.string()));
  done = run_command(command);
  for (const std::string_view line : split(done.output, '\n')) {
    if (line.starts_with(recording::refusal)) throw MachineError(std::string(line));
  }
  ending = describe_failure(done, command.timeout_s);
  recording = recording::read(folder);
}

std::shared_ptr<plan::ProgramRecorder> make_program_recorder(bool may_run) {
  return std::make_shared<LiveProgramRecorder>(may_run);
}

}  // namespace gpuexp::cli
