#include <fmt/chrono.h>
#include <unistd.h>

#include <list>

#include "cli/bundled.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/planning.h"
#include "cli/progress.h"
#include "compile/compile.h"
#include "compile/disassemblies.h"
#include "compile/tasks.h"
#include "results/outcome.h"
#include "results/writer.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/text.h"
#include "tune/tuner.h"

namespace gpuexp::cli {
namespace {

std::tm utc_now() { return fmt::gmtime(std::time(nullptr)); }

fs::path results_path(const RunOptions& options, const Planner& planner) {
  if (!options.out.empty()) return options.out;
  return fmt::format("output/{}-{:%Y%m%d-%H%M%S}-{}.jsonl", planner.files().front().stem().string(),
                     utc_now(), getpid());
}

struct Compiled {
  plan::Plan plan;
  compile::Modules modules;
};

Compiled plan_and_compile(const Planner& planner, worker::Supervisor& supervisor,
                          unsigned first_delays) {
  const auto compile_for = [&](const DeviceInfo& device) {
    ProgressBar bar("compiling");
    const plan::Plan plan = planner(device);
    return Compiled{plan,
                    compile::compile_modules(
                        plan, [&](auto done, auto all) { bar.show(done, all); }, first_delays)};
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
          .plan_hash = hash_of(join(tasks.identities(), "")),
          .plan_points = compiled.plan.size(),
          .experiments = compiled.plan.experiments(),
          .format = tasks.with_heats().empty() ? 1 : 2};
}

// Shards take whole points, unless they outnumber those with heats.
std::list<tune::Tuner> tuners_of(const tune::TuningContext& context, results::Shard shard) {
  const std::vector<std::size_t>& points = context.tasks.with_heats();
  const bool splits = points.size() < shard.count;
  std::list<tune::Tuner> tuners;
  for (const std::size_t point : points) {
    tune::Tuner tuner(context, point, splits ? shard : results::Shard());  // all shards identify it
    if (splits || shard.has(point)) tuners.push_back(std::move(tuner));
  }
  for (results::Point& earlier : std::exchange(context.writer.earlier_heats(), {})) {
    if (std::ranges::any_of(tuners, [&](tune::Tuner& tuner) { return tuner.resume(earlier); }))
      context.writer.earlier_heats().push_back(std::move(earlier));
  }
  return tuners;
}

// Each point goes into the file once it is finished and its code is disassembled.
void measure_into(const tune::TuningContext& context, std::list<tune::Tuner> tuners,
                  const compile::Disassemblies& code, const results::Header& header, bool resumed) {
  results::Writer& writer = context.writer;
  compile::Tasks& tasks = context.tasks;
  const std::vector<bool> already_done = writer.begin(header, tasks.identities());
  std::erase_if(tuners, [&](const tune::Tuner& tuner) { return already_done[tuner.index()]; });
  std::deque<std::size_t> todo;
  for (std::size_t i = 0; i < header.plan_points; ++i) {
    if (header.shard.has(i) && !already_done[i] &&
        !std::ranges::binary_search(tasks.with_heats(), i))
      todo.push_back(i);
  }
  std::size_t saved = 0;
  std::vector<results::Point> waiting;
  const auto save = [&] {
    for (results::Point& point : std::exchange(waiting, {})) {
      point.identity = tasks.identities()[point.index];
      code.add_counts(point);
      writer.append(point);
      ++saved;
    }
  };
  try {
    ProgressBar bar("measuring");
    bar.show(0, todo.size());
    const auto finished = [&](results::Point point) {
      waiting.push_back(std::move(point));
      bar.show(saved + waiting.size(), todo.size());
      if (code.ready()) save();
    };
    context.supervisor.measure(
        todo,
        [&](std::size_t i) {
          return worker::PackedTask{tasks.take_packed(i), tasks.python_for(i)};
        },
        finished);
    save();
    for (tune::Tuner& tuner : tuners) {
      ProgressBar heats("heats");
      tuner.run([&](auto done, auto all) { heats.show(done, all); });
      ++saved;
    }
    context.supervisor.dismiss();
  } catch (const std::exception& error) {
    save();
    const bool is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    if (!writer.has_appended() && is_bad_input && !resumed)
      fs::remove(writer.path());  // so that the mended command runs
    if (!writer.has_appended()) throw;
    tell(fmt::format(
        "gpuexp: stopped after {0} of {1} points; to go on, run it again with --out {2} --resume",
        saved, todo.size() + tuners.size(), writer.path().string()));
    throw;
  }
}

void measure_all(const Planner& planner, const RunOptions& options, results::Writer& writer,
                 worker::Supervisor& supervisor) {
  const Compiled compiled = plan_and_compile(planner, supervisor, options.delays.value_or(0));
  const DeviceInfo& device = compiled.plan.device();
  const compile::Disassemblies code(compiled.modules, /*with_lines=*/false);
  compile::Tasks tasks(compiled.plan, compiled.modules);
  const Timer timer = supervisor.timer();
  tasks.measured_with(join({device.name, timer.name, join(options.metrics, ",")}, "\n"));
  const tune::TuningContext context{compiled.plan, compiled.modules, tasks, supervisor, writer};
  std::list<tune::Tuner> tuners = tuners_of(context, options.shard);

  std::vector<fs::path> in_use = planner.files();
  in_use.push_back(writer.path());
  in_use.insert(in_use.end(), tasks.inputs().begin(), tasks.inputs().end());
  refuse_overwriting(options.outputs, in_use);
  measure_into(context, std::move(tuners), code, header_for(compiled, tasks, timer, options),
               options.resume);
}

// A CPU answers none of the bundled questions, but the recorded run does.
void point_to_recorded_answers(const Planner& planner, const Outputs& outputs) {
  for (const fs::path& file : planner.files()) {
    const auto recorded = recorded_results(file);
    if (!recorded) continue;
    const std::string lines =
        "\nFor the answers that an H100 gave:\n  gpuexp report " + recorded->string();
    outputs.replace_the_table() ? tell(lines) : print(lines + '\n');
  }
}

}  // namespace

ExitCode run(const RunOptions& options) {
  defer_interrupts();
  const Planner planner(options.selection, /*with_heats=*/true);
  results::Writer writer(results_path(options, planner), options.resume);
  worker::Supervisor supervisor({backend::Choice::parse(options.selection.device), options.metrics},
                                planner.likely_python_for());
  measure_all(planner, options, writer, supervisor);

  const results::Results results = read_results({writer.path()}, options.outputs);
  if (options.keeps_results) tell("Results saved in " + writer.path().string());
  present(results, options.outputs);

  const ExitCode outcome =
      exit_code_for(results::failures(results, options.outputs.strict, results::Scope::shard));
  if (!results.header.device.traits.reports_gpu_time)
    point_to_recorded_answers(planner, options.outputs);
  return outcome;
}

}  // namespace gpuexp::cli
