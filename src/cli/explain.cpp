#include "report/text/explain.h"

#include <algorithm>

#include "backend/select.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/planning.h"
#include "compile/bind.h"
#include "compile/compile.h"
#include "compile/disassemblies.h"
#include "support/interrupt.h"
#include "worker/supervisor.h"

namespace gpuexp::cli {
namespace {

DeviceInfo device_to_explain_for(const ExplainOptions& options) {
  const std::string& arch = options.arch;
  if (!arch.empty() &&
      (!arch.starts_with("sm_") || arch.find_first_not_of("0123456789af", 3) != arch.npos)) {
    throw InputError("--arch " + arch + ": expected an architecture like sm_90");
  }
  DeviceInfo info = device_to_plan_for(options.selection);
  if (!info.traits.reports_gpu_time || (!arch.empty() && arch != info.arch)) info = h100();
  if (!arch.empty()) info.arch = arch;
  return info;
}

void add_occupancy(backend::Device& gpu, const Task& task, measure::TrialReport& report) {
  const std::vector<void*> no_buffers(task.buffers.size());
  for (std::size_t v = 0; v < task.variants.size(); ++v) {
    const std::vector<Call>& calls = task.variants[v].steps.calls;
    try {
      for (std::size_t k = 0; k < calls.size() && !report.variants[v].kernels.empty(); ++k)
        report.variants[v].kernels[k].occupancy = gpu.load(calls[k], no_buffers)->occupancy();
    } catch (const backend::Unsupported& error) {
      report.evidence.push_back({.subject = measure::variant_at(v), .failure = error.failure()});
    }
  }
}

bool has_host_variant(const Task& task) {
  return std::ranges::any_of(task.variants, [](const Task::Variant& variant) {
    return variant.steps.traits.runs_host_code && !variant.steps.obstacle;
  });
}

// A host function's kernels are known only when it runs, so its point is checked and run once.
void run_host_functions(const plan::Plan& plan, const compile::Modules& modules,
                        const backend::Choice& device, std::deque<std::size_t> indices,
                        std::vector<results::Point>& points) {
  const auto task_of = [&](std::size_t i) {
    Task task = compile::bind(plan.point(i), modules);
    task.sampling.warmup = 0;
    task.sampling.fix_repetitions(1);
    task.checks.clear();
    return task;
  };
  worker::Supervisor supervisor({device});
  supervisor.timer();
  supervisor.measure(std::move(indices), task_of,
                     [&](std::size_t i, const Task& task, measure::TrialReport report) {
                       points[i] = measure::result_of(task, std::move(report));
                       for (results::Row& row : points[i].rows) row.samples_ns.clear();
                     });
}

}  // namespace

ExitCode explain(const ExplainOptions& options) {
  defer_interrupts();  // so that the compilers stop too
  const Planner planner(options.selection);
  const plan::Plan plan = planner(device_to_explain_for(options));
  const compile::Modules modules = compile::compile_modules(plan);
  const compile::Disassemblies code(modules, options.listing || options.diff);
  std::unique_ptr<backend::Device> gpu;
  if (!plan.device().driver.empty()) {
    const auto [backend, numbers] =
        backend::select(backend::Choice::parse(options.selection.device));
    gpu = backend.open(numbers.front());
  }

  results::Results results{{.device = plan.device(), .compiler = modules.compiler()}};
  bool all_compiled = true;
  bool has_search = false;
  std::deque<std::size_t> to_run;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    throw_if_interrupted();
    plan::Point point = plan.point(i);
    has_search |= point.is_screened;
    const Task task = compile::bind(std::move(point), modules);
    measure::TrialReport report = measure::starting_report(task);
    if (gpu && has_host_variant(task)) {
      to_run.push_back(i);
    } else if (gpu) {
      add_occupancy(*gpu, task, report);
    }
    const results::Point& record = results.points.emplace_back(result_of(task, std::move(report)));
    all_compiled &=
        std::ranges::count(record.rows, Status::compile_error, &results::Row::status) == 0;
  }
  if (!to_run.empty())
    run_host_functions(plan, modules, backend::Choice::parse(options.selection.device),
                       std::move(to_run), results.points);
  for (results::Point& record : results.points) code.add_counts(record);

  using Show = report::ExplainOptions::Show;
  const Show show = options.listing ? Show::listing : options.diff ? Show::diff : Show::facts;
  const auto listing = [&](const KernelInfo& kernel) {
    return kernel.code->hash.empty()
               ? std::vector<std::string>{"// a library's kernel, whose code is not known"}
               : code.of(*kernel.code).lines;
  };
  print(report::explain(results, {show, listing, screen_of_stdout()}));
  if (has_search)
    tell(
        "Of a variant with `search`, only the first setting of its `params` is shown; choose "
        "another with --set NAME=VALUE.");
  return all_compiled ? success : failed;
}

}  // namespace gpuexp::cli
