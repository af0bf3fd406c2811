#include <fmt/chrono.h>
#include <unistd.h>

#include <set>

#include "cli/bundled.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/planning.h"
#include "cli/progress.h"
#include "compile/compile.h"
#include "measure/identity.h"
#include "measure/rows.h"
#include "measure/supervisor.h"
#include "plan/inputs.h"
#include "results/outcome.h"
#include "results/writer.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

std::tm utc_now() { return fmt::gmtime(std::time(nullptr)); }

fs::path results_path(const RunOptions& options, const Planner& planner) {
  if (!options.out.empty()) return options.out;
  return fmt::format("output/{}-{:%Y%m%d-%H%M%S}-{}.jsonl", planner.files().front().stem().string(),
                     utc_now(), getpid());
}

compile::Modules compile_with_progress(const plan::Plan& plan) {
  ProgressBar bar("compiling");
  return compile::compile(plan,
                          [&](std::size_t done, std::size_t total) { bar.show(done, total); });
}

// Every file that the run reads, and its results file.
std::vector<fs::path> files_in_use(const Planner& planner, const plan::Plan& plan,
                                   const compile::Modules& modules, const fs::path& out) {
  std::set<fs::path> files(planner.files().begin(), planner.files().end());
  files.insert(out);
  for (const compile::Module& module : modules.built)
    files.insert(module.inputs.begin(), module.inputs.end());
  for (std::size_t i = 0; i < plan.size(); ++i) {
    const plan::Point point = plan.point(i);
    for (const fs::path& file : data_files(point)) files.insert(file);
    for (const plan::Variant& variant : point.variants) {
      for (const plan::Call& call : variant.calls) files.insert(call.source.file);
    }
  }
  return {files.begin(), files.end()};
}

// Each point goes into the file as it is finished, and none is kept in memory.
void measure_into(results::Writer& writer, measure::Supervisor& supervisor, const plan::Plan& plan,
                  const compile::Modules& modules, const RunOptions& options) {
  const auto identities = measure::identify(plan, modules, options.metrics);
  results::Header header = measure::blank_header(plan, modules);
  header.timer = supervisor.timer();
  header.version = GPUEXP_VERSION;
  header.command = options.command_line;
  header.time = fmt::format("{:%FT%TZ}", utc_now());
  header.revision =
      options.selection.options.against ? options.selection.options.against->name : "";
  header.shard = options.shard;
  header.plan_hash = hash_of(join(identities, ""));
  const std::vector<bool> already_done = writer.begin(header, identities);

  std::deque<std::size_t> todo;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (options.shard.has(i) && !already_done[i]) todo.push_back(i);
  }
  std::size_t done = 0;
  try {
    ProgressBar bar("measuring");
    bar.show(done, todo.size());
    supervisor.measure(modules, todo, [&](results::Point point) {
      point.identity = identities[point.index];
      writer.append(point);
      bar.show(++done, todo.size());
    });
  } catch (const InputError&) {
    if (done == 0 && !options.resume) fs::remove(writer.path());  // so that the mended command runs
    throw;
  } catch (...) {
    if (done == 0) throw;
    tell(fmt::format(
        "gpuexp: stopped after {0} of {1} points; to go on, run it again with --out {2} --resume",
        done, todo.size(), writer.path().string()));
    throw;
  }
}

// A CPU answers none of the bundled questions, but the recorded run does.
void point_to_recorded_answers(const Planner& planner, const Outputs& outputs) {
  for (const fs::path& file : planner.files()) {
    const auto recorded = recorded_results(file);
    if (!recorded) continue;
    const std::string lines =
        "\nFor the answers that an H100 gave:\n  gpuexp report " + recorded->string();
    outputs.csv == "-" ? tell(lines) : print(lines + '\n');
  }
}

}  // namespace

ExitCode run(const RunOptions& options) {
  defer_interrupts();
  const Planner planner(options.selection);
  results::Writer writer(results_path(options, planner), options.resume);
  measure::Supervisor supervisor(
      {device::Choice::parse(options.selection.device), std::cref(planner), options.metrics});

  const plan::Plan plan = planner(supervisor.device());
  const compile::Modules modules = compile_with_progress(plan);
  if (!options.outputs.csv.empty() || !options.outputs.html.empty()) {
    refuse_overwriting(options.outputs, files_in_use(planner, plan, modules, writer.path()));
  }
  measure_into(writer, supervisor, plan, modules, options);
  const results::Results results = read_results({writer.path()});
  tell("Results saved in " + writer.path().string());
  present(results, options.outputs);

  const ExitCode code =
      exit_code_for(results::failures(results, options.outputs.strict, results::Scope::shard));
  if (plan.device().kind == DeviceKind::cpu) point_to_recorded_answers(planner, options.outputs);
  return code;
}

}  // namespace gpuexp::cli
