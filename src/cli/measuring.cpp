#include "cli/measuring.h"

#include <fmt/core.h>

#include <list>

#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/what_ifs.h"
#include "compile/dependencies.h"
#include "results/judge.h"
#include "results/screening.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/text.h"
#include "tune/tuner.h"

namespace gpuexp::cli {
namespace {

// Decides the task's rows, and adds what `compare` and `--resume` need to know of its inputs.
results::Point result_with_inputs(const Measuring& run, const Task& task,
                                  measure::TrialReport report) {
  const std::vector<std::string> python_files = std::move(report.python_files);
  results::Point result = measure::result_of(task, std::move(report));
  const std::string key =
      compile::add_dependencies(python_files, run.plan.directory_of(task.experiment),
                                *run.modules.fingerprints, result.dependencies);
  result.inputs = identity_of_inputs(task);
  if (task.setup.traits.needs_interpreter) result.inputs = hash_of(result.inputs + key);
  return result;
}

class LiveTuningContext final : public tune::TuningContext {
 public:
  explicit LiveTuningContext(const Measuring& run) : run_(run) {}

  const plan::Plan& plan() const override { return run_.plan; }
  Timer timer() override { return run_.supervisor.timer(); }
  std::size_t workers() const override { return run_.supervisor.workers(); }

  std::vector<std::string> identities_of_members(std::size_t index, plan::Point batch) override {
    return run_.tasks.identities_of_members(index, std::move(batch));
  }
  void add_to_identity(std::size_t index, const std::string& more) override {
    run_.tasks.add_to_identity(index, more);
  }
  void remove_changed(std::size_t index, results::Dependencies& dependencies) override {
    compile::remove_changed(dependencies, plan().point(index).directory,
                            *run_.modules.fingerprints);
  }

  tune::PendingPoint start_compiling(plan::Point point) override {
    auto shared = std::make_shared<const plan::Point>(std::move(point));
    return {shared, std::async(std::launch::async, [shared, &earlier = run_.modules] {
              return compile::compile_modules(*shared, earlier);
            })};
  }

  void measure(std::size_t index, std::span<const tune::PendingPoint> points,
               const Finished& finished) override {
    std::deque<std::size_t> positions;
    std::map<std::size_t, compile::Disassemblies> code;
    for (const auto& [point, modules] : points) {
      if (!point->is_screening_batch) code.try_emplace(positions.size(), modules.get(), false);
      positions.push_back(positions.size());
    }
    run_.supervisor.measure(
        positions,
        [&](std::size_t k) { return run_.tasks.bind(*points[k].point, points[k].modules.get()); },
        [&](std::size_t k, const Task& task, measure::TrialReport report) {
          const std::vector<std::string> python_files = report.python_files;
          results::Point result = result_with_inputs(run_, task, std::move(report));
          code.contains(k) ? code.at(k).add_counts(result)
                           : identify_members(index, points[k], task, python_files, result);
          finished(k, std::move(result));
        });
  }

  void save(const results::ScreeningRecord& record) override { run_.writer.append(record); }
  void save_final(const plan::Point& planned, results::Point result) override {
    add_what_ifs(run_, planned, result);
    result.identity = run_.tasks.identities()[result.index];
    run_.writer.append(result);
  }

 private:
  void identify_members(std::size_t index, const tune::PendingPoint& batch, const Task& task,
                        const std::vector<std::string>& python_files, results::Point& result) {
    const std::vector<std::string> identities = identities_of_members(index, *batch.point);
    std::map<std::vector<const compile::Modules::Built*>, std::string> keys;
    for (std::size_t k = 0; k < identities.size(); ++k) {
      if (!task.variants[k].is_timed) continue;
      results::Row& row = result.rows[k];
      const auto [key, is_new] = keys.try_emplace(batch.modules.get().used_by(*batch.point, k));
      if (is_new) {
        std::vector<std::string> paths = run_.tasks.other_inputs(index, row.family, key->first);
        paths.insert(paths.end(), python_files.begin(), python_files.end());
        key->second = compile::add_dependencies(paths, batch.point->directory,
                                                *run_.modules.fingerprints, result.dependencies);
      }
      row.screening = {identities[k], key->second, results::was_dropped(row)};
      // An interpreter that has ended cannot tell which files it read.
      if (task.variants[k].steps.traits.needs_interpreter && results::has_failed(row))
        row.screening->dependencies =
            result.dependencies.try_emplace(compile::unknown_dependencies).first->first;
    }
  }

  const Measuring& run_;
};

// Each shard takes whole points, unless the shards outnumber the points that are screened.
std::list<tune::Tuner> make_tuners(const Measuring& run, tune::TuningContext& context,
                                   results::Shard shard) {
  const std::vector<std::size_t>& points = run.tasks.screened_points();
  const bool splits = points.size() < shard.count;
  std::list<tune::Tuner> tuners;
  for (const std::size_t point : points) {  // every shard computes every point's identity
    tune::Tuner tuner(context, point, splits ? shard : results::Shard());
    if (splits || shard.has(point)) tuners.push_back(std::move(tuner));
  }
  for (auto& earlier : std::exchange(run.writer.earlier_screening(), {})) {
    if (std::ranges::any_of(tuners, [&](tune::Tuner& tuner) { return tuner.resume(earlier); }))
      run.writer.earlier_screening().push_back(std::move(earlier));
  }
  return tuners;
}

// A point that was saved while the run was being interrupted may lack its instruction counts.
void review_earlier_points(const Measuring& run) {
  for (results::Point& point : run.writer.earlier_points()) {
    if (compile::remove_changed(point.dependencies, run.plan.directory_of(point.experiment),
                                *run.modules.fingerprints) > 0)
      point.identity.clear();
    run.code.add_counts(point);
  }
}

}  // namespace

void measure_plan(const Measuring& run, results::Header header, bool resumed) {
  const auto& [plan, modules, code, tasks, supervisor, writer, tries_what_ifs] = run;
  LiveTuningContext context(run);
  std::list<tune::Tuner> tuners = make_tuners(run, context, header.shard);
  header.plan_hash = hash_of(join(tasks.identities(), ""));
  review_earlier_points(run);
  const std::vector<bool> already_done = writer.begin(header, tasks.identities());
  std::erase_if(tuners, [&](const tune::Tuner& tuner) { return already_done[tuner.index()]; });
  std::vector<std::size_t> todo;
  for (std::size_t i = 0; i < header.plan_points; ++i) {
    if (header.shard.has(i) && !already_done[i] &&
        !std::ranges::binary_search(tasks.screened_points(), i))
      todo.push_back(i);
  }
  std::size_t saved = 0;
  std::vector<results::Point> waiting;  // these points are measured, and await the disassembler
  const auto save_waiting = [&] {
    for (results::Point& point : std::exchange(waiting, {})) {
      run.code.add_counts(point);
      run.writer.append(point);
      ++saved;
    }
  };
  try {
    ProgressBar bar("measuring");
    bar.show(0, todo.size());
    const auto keep = [&](std::size_t i, const Task& task, measure::TrialReport report) {
      results::Point& point =
          waiting.emplace_back(result_with_inputs(run, task, std::move(report)));
      point.index = i;
      bar.show(saved + waiting.size(), todo.size());
      if (run.tries_what_ifs) return;  // without its identity, --resume measures the point again
      point.identity = run.tasks.identities()[i];
      if (run.code.ready()) save_waiting();
    };
    // What-ifs need a worker, so they come between the batches of points.
    const std::size_t batch = tries_what_ifs ? supervisor.workers() : todo.size();
    for (std::size_t first = 0; first < todo.size(); first += batch) {
      const auto indices = std::span(todo).subspan(first, std::min(batch, todo.size() - first));
      supervisor.measure(
          {indices.begin(), indices.end()}, [&](std::size_t i) { return run.tasks.take(i); }, keep);
      for (results::Point& point : waiting) {
        if (tries_what_ifs) add_what_ifs(run, plan.point(point.index), point);
        point.identity = tasks.identities()[point.index];
      }
      save_waiting();
    }
    for (tune::Tuner& tuner : tuners) {
      ProgressBar screening("screening");
      tuner.run([&](auto done, auto all) { screening.show(done, all); });
      ++saved;
    }
    throw_if_interrupted();
    supervisor.dismiss();
  } catch (const std::exception& error) {
    save_waiting();
    const bool is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    // An empty results file would stop the corrected command from running.
    if (!writer.has_appended() && is_bad_input && !resumed) fs::remove(writer.path());
    if (!writer.has_appended()) throw;
    tell(fmt::format(
        "gpuexp: stopped after {} of {} points{}; to go on, {}run it again with --out {} --resume",
        saved, todo.size() + tuners.size(),
        tuners.empty() ? ""
                       : ", and saved every setting of a variant's `params` that had been timed",
        dynamic_cast<const Interrupted*>(&error) != nullptr ? "" : "mend the error below, then ",
        shell_word(writer.path().string())));
    throw;
  }
}

}  // namespace gpuexp::cli
