#include "cli/run.h"

#include <fmt/chrono.h>
#include <unistd.h>

#include "cli/bundled.h"
#include "cli/measuring.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "compile/compile.h"
#include "compile/disassemblies.h"
#include "compile/tasks.h"
#include "results/outcome.h"
#include "results/writer.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

std::tm utc_now() { return fmt::gmtime(std::time(nullptr)); }

fs::path results_path(const RunOptions& options, const Planner& planner) {
  refuse_report_name(options.out);
  if (!names_only_a_folder(options.out)) return options.out;
  if (options.resume)
    throw InputError(
        fmt::format("--out {} is a folder; with --resume, give --out the .jsonl file in it that is "
                    "to be completed",
                    options.out));
  const fs::path folder = options.out.empty() ? "output" : options.out;
  std::string name = fmt::format("{}-{:%Y%m%d-%H%M%S}-{}", planner.files().front().stem().string(),
                                 utc_now(), getpid());
  std::error_code absent;
  while (fs::exists(folder / (name + ".jsonl"), absent))
    name += '+';  // --watch may run twice in a second
  return folder / (name + ".jsonl");
}

struct Compiled {
  plan::Plan plan;
  compile::Modules modules;
};

Compiled plan_and_compile(const Planner& planner, worker::Supervisor& supervisor) {
  const auto compile_for = [&](const DeviceInfo& device) {
    ProgressBar bar("compiling");
    const plan::Plan plan = planner(device);
    return Compiled{
        plan, compile::compile_modules(plan, [&](auto done, auto all) { bar.show(done, all); })};
  };
  if (const auto likely = supervisor.likely_device()) {
    std::optional<Compiled> compiled;
    try {
      compiled = compile_for(*likely);
    } catch (const std::runtime_error&) {
      if (supervisor.device() == *likely) throw;
    }
    if (supervisor.device() == *likely) return std::move(*compiled);
  }
  return compile_for(supervisor.device());
}

results::Header header_for(const Compiled& compiled, const compile::Tasks& tasks,
                           const Timer& timer, const RunOptions& options) {
  const auto& against = options.selection.options.against;
  return {.device = compiled.plan.device(),
          .timer = timer,
          .fell_back_to_cpu = !compiled.plan.device().traits.reports_gpu_time &&
                              backend::Choice::parse(options.selection.device).backend.empty(),
          .version = GPUEXP_VERSION,
          .compiler = compiled.modules.compiler(),
          .command = options.command_line,
          .time = fmt::format("{:%FT%TZ}", utc_now()),
          .revision = against ? against->name : "",
          .shard = options.shard,
          .plan_points = compiled.plan.size(),
          .experiments = compiled.plan.experiments(),
          .format = tasks.screened_points().empty() ? 1 : 2};
}

void measure_all(const Planner& planner, const RunOptions& options, results::Writer& writer,
                 worker::Supervisor& supervisor, std::set<fs::path>* inputs) {
  const Compiled compiled = plan_and_compile(planner, supervisor);
  const auto add_fingerprinted_paths = [&] {
    if (inputs == nullptr) return;
    for (const std::string& path : compiled.modules.fingerprints->paths()) inputs->insert(path);
  };
  add_fingerprinted_paths();
  const compile::Disassemblies code(compiled.modules, /*with_lines=*/false);
  compile::Tasks tasks(compiled.plan, compiled.modules);
  if (inputs != nullptr) inputs->insert(tasks.inputs().begin(), tasks.inputs().end());
  const Timer timer = supervisor.timer();
  tasks.measured_with(
      join({compiled.plan.device().name, timer.name, join(options.metrics, ",")}, "\n"));
  for (std::size_t i = 0; i < compiled.plan.size() && options.what_if; ++i)
    tasks.add_to_identity(i, "--what-if");

  std::vector<fs::path> in_use = planner.files();
  in_use.push_back(writer.path());
  in_use.insert(in_use.end(), tasks.inputs().begin(), tasks.inputs().end());
  refuse_overwriting(options.outputs, in_use);
  measure_plan({compiled.plan, compiled.modules, code, tasks, supervisor, writer, options.what_if},
               header_for(compiled, tasks, timer, options), options.resume);
  add_fingerprinted_paths();  // Python and large families read more
}

// A CPU answers none of the bundled questions, but the recorded run does.
void point_to_recorded_answers(const Planner& planner, const Outputs& outputs) {
  for (const fs::path& file : planner.files()) {
    const auto recorded = recorded_results(file);
    if (!recorded) continue;
    const std::string lines =
        "\nFor the answers that an H100 gave:\n  gpuexp report " + shell_word(recorded->native());
    outputs.replace_the_table() ? tell(lines) : print(lines + '\n');
  }
}

}  // namespace

bool names_only_a_folder(const std::string& out) {
  std::error_code absent;
  return out.empty() || out.ends_with('/') || fs::is_directory(out, absent);
}

void start_workers(std::optional<worker::Supervisor>& workers, const RunOptions& options,
                   const Planner& planner) {
  workers.emplace(worker::Job{backend::Choice::parse(options.selection.device), options.metrics},
                  planner.likely_python_experiment());
}

results::Results run_plan(const Planner& planner, const RunOptions& options,
                          std::optional<worker::Supervisor>& workers, std::set<fs::path>* inputs) {
  results::Writer writer(results_path(options, planner), options.resume);
  if (!workers) start_workers(workers, options, planner);
  measure_all(planner, options, writer, *workers, inputs);
  const fs::path saved = writer.find_file();
  results::Results results = read_results({saved}, options.outputs);
  if (options.keeps_results) tell("Results saved in " + saved.string());
  present(results, options.outputs);
  return results;
}

results::Results replay(const std::string& experiment_file) {
  const Planner planner(experiment_file);
  const ScratchDirectory scratch;
  const RunOptions options;
  results::Writer writer(scratch.path() / "results.jsonl", /*resume=*/false);
  std::optional<worker::Supervisor> workers;
  start_workers(workers, options, planner);
  measure_all(planner, options, writer, *workers, nullptr);
  return read_results({writer.find_file()}, options.outputs);
}

ExitCode run(const RunOptions& options) {
  defer_interrupts();
  const Planner planner(options.selection, /*with_screening=*/true, /*may_record=*/true);
  std::optional<worker::Supervisor> workers;
  const results::Results results = run_plan(planner, options, workers);
  const ExitCode outcome =
      exit_code_for(results::failures(results, options.outputs.strict, options.outputs.scope));
  if (!results.header.device.traits.reports_gpu_time)
    point_to_recorded_answers(planner, options.outputs);
  return outcome;
}

}  // namespace gpuexp::cli
