#include "measure/timing/rested_rounds.h"

#include <algorithm>
#include <numeric>

namespace gpuexp::measure {
namespace {

// A batch is short, so that a hang is noticed soon after its timeout.
constexpr double longest_batch_s = 0.2;

// The variants' own share of a batch is shorter than the clock takes to fall and to come back.
constexpr double most_work_in_batch_s = 0.02;

}  // namespace

RestedRounds::RestedRounds(Runner& runner, std::mt19937_64& random, TrialReport& report)
    : runner_(runner),
      random_(random),
      report_(report),
      looks_for_crash_(find_crash(report.evidence, several_variants) != nullptr) {
  runner.capture_empty(empty_);
  conditions_.rest();
}

void RestedRounds::warm_up(std::span<Runnable* const> variants) {
  run(variants, runner_.task().sampling.warmup);
  taken_.clear();
  report_.clocks_mhz.clear();
}

void RestedRounds::run(std::span<Runnable* const> variants, std::size_t count) {
  std::vector<Runnable*> round{&empty_};
  round.insert(round.end(), variants.begin(), variants.end());
  std::vector<Runnable*> queue;
  for (std::size_t k = 0; k < count; ++k) {
    std::ranges::shuffle(round, random_);
    queue.insert(queue.end(), round.begin(), round.end());
  }
  for (std::span rest(queue); !rest.empty();) rest = rest.subspan(run_batch(rest));
  if (clock_mhz_ && count > 0) report_.clocks_mhz.push_back(*clock_mhz_);
}

std::size_t RestedRounds::run_batch(std::span<Runnable* const> queue) {
  const std::size_t max_size =
      looks_for_crash_ || report_.rested ? 1 : backend::Device::max_queued_graphs / 2;
  std::size_t size = 0;
  double work_s = 0;
  double expected_s = 0;
  while (size < std::min(queue.size(), max_size) && work_s <= most_work_in_batch_s &&
         expected_s <= longest_batch_s) {
    work_s += queue[size]->graph_s;
    expected_s += queue[size]->graph_s + runner_.restoring_s(*queue[size]);
    ++size;
  }
  // A rest as long as the run before it keeps the GPU under its limit, which is quicker than
  // waiting for the clock to come back.
  if (report_.rested) conditions_.rest(std::min(last_batch_s_, most_work_in_batch_s));
  clock_mhz_ = conditions_.clock_mhz();
  const std::vector<double> times_ns = time(queue.first(size), expected_s);
  last_batch_s_ = std::accumulate(times_ns.begin(), times_ns.end(), 0.0) / 1e9;
  conditions_.look(/*for_sharing=*/std::ranges::max(times_ns) > time_sliced_from_ns);
  if (conditions_.is_throttled() && !std::exchange(report_.rested, true)) return 0;

  auto time_ns = times_ns.begin();
  for (const Runnable* runnable : queue.first(size)) {
    Taken& taken = taken_[runnable];
    if (conditions_.is_shared() && *time_ns > time_sliced_from_ns) ++taken.time_sliced;
    taken.graph_ns.push_back(*time_ns++);
    if (runnable->overhead_graph) taken.overhead_ns.push_back(*time_ns++);
  }
  return size;
}

std::vector<double> RestedRounds::time(std::span<Runnable* const> batch, double expected_s) {
  // Evicting takes time too, and a busy GPU takes longer over all of it.
  const double allowance_s = looks_for_crash_ ? 0 : 1 + 4 * expected_s;
  runner_.announce(looks_for_crash_ ? batch.front()->owner : several_variants, allowance_s);
  // Evicting is most of a small kernel's sample, and the empty graph leaves the cache as it is.
  const Runnable* previous = nullptr;
  for (Runnable* runnable : batch) {
    runner_.stage(*runnable, /*after_empty=*/std::exchange(previous, runnable) == &empty_);
    runnable->graph->enqueue();
    if (runnable->overhead_graph) runnable->overhead_graph->enqueue();
  }
  std::vector<double> times_ns = runner_.device().collect_ns();
  if (looks_for_crash_) {
    runner_.check_guard_zones(batch.front()->owner);
    runner_.check_new_changes(*batch.front());
  }
  runner_.announce_idle();
  return times_ns;
}

// The median time of the empty graph, or of a loop's overhead graph, is taken off every sample.
std::vector<double> RestedRounds::samples_ns(const Runnable& variant) {
  std::vector<double> samples = taken_[&variant].graph_ns;
  if (samples.empty()) return samples;
  std::vector<double> overhead_ns =
      variant.overhead_graph ? taken_[&variant].overhead_ns : taken_[&empty_].graph_ns;
  const auto median = overhead_ns.begin() + std::ssize(overhead_ns) / 2;
  std::ranges::nth_element(overhead_ns, median);
  for (double& sample : samples) sample = time_of_one_run_ns(sample, *median, variant.runs);
  return samples;
}

}  // namespace gpuexp::measure
