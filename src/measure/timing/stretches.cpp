#include "measure/timing/stretches.h"

#include <algorithm>
#include <numeric>

#include "stats/summary.h"

namespace gpuexp::measure {
namespace {

// These times are those of an H100 or H200. Its clock falls 35 ms after a heavy load begins, and
// later under one that is barely too heavy. It follows a change of load within 0.3 s. A second,
// slower control starts after 0.9 s, and swings about once a second from then on.
constexpr double quick_probe_s = 0.08;
constexpr double settling_s = 0.3;
constexpr double heating_s = 1.2;

// Many variants get shorter stretches, so that a round takes about this long.
constexpr double round_s = 3.2;

// The clock is read, and a hang is noticed, after each chunk of a stretch.
constexpr double chunk_s = 0.02;

// Returns the length of the part of a stretch that is measured, in which NVML's energy counter must
// move twice.
double measured_length_s(std::size_t variants, bool is_at_limit, bool meters_energy) {
  const double shortest_s = meters_energy ? 0.25 : 0.15;
  return is_at_limit ? std::clamp(round_s / variants - settling_s, shortest_s, 0.35) : shortest_s;
}

}  // namespace

Stretches::Stretches(Runner& runner, std::mt19937_64& random, bool meters_energy)
    : runner_(runner), random_(random), meters_energy_(meters_energy) {
  runner.capture_empty(empty_);
}

bool Stretches::reaches_power_limit(Runnable& variant, Probe probe) {
  const TimedRuns& loop = stage(variant);
  conditions_.rest();
  was_throttled_ = false;
  run_for(variant, loop, probe == Probe::quick ? quick_probe_s : heating_s);
  return loops_[&variant].is_at_limit = was_throttled_;
}

void Stretches::warm_up(std::span<Runnable* const> variants) {
  const bool is_at_limit = loops_[variants.front()].is_at_limit;
  measured_s_ = measured_length_s(variants.size(), is_at_limit, meters_energy_);
  settling_s_ = is_at_limit ? std::clamp(round_s / variants.size() - measured_s_, 0.25, settling_s)
                            : settling_s / 2;
  if (!is_at_limit) return conditions_.rest();
  run_for(*variants.front(), stage(*variants.front()), heating_s);
}

void Stretches::run(std::span<Runnable* const> variants, std::size_t count) {
  std::vector round(variants.begin(), variants.end());
  for (std::size_t k = 0; k < count; ++k) {
    std::ranges::shuffle(round, random_);
    for (Runnable* variant : round) run_stretch(*variant);
  }
}

const TimedRuns& Stretches::stage(Runnable& variant) {
  TimedRuns& own = loops_[&variant].own;
  if (variant.cache != Cache::loop && !own.graph) {
    own = runner_.capture_loop(variant);
    own.restorer->only_changed_lines(true);
  }
  runner_.stage(variant);
  return own.graph ? own : variant;
}

// Launches the loop's graph again and again, and returns its mean time.
double Stretches::run_for(const Runnable& variant, const TimedRuns& loop, double seconds) {
  const double with_warmup = 1 + 1.0 * loop.warmup_runs() / loop.runs;
  double timed_ns = 0;
  int launches = 0;
  clocks_mhz_.clear();
  while (launches == 0 || with_warmup * timed_ns < 1e9 * seconds) {
    const double graph_s = launches > 0 ? with_warmup * timed_ns / launches / 1e9 : loop.graph_s;
    const double left_s = std::min(chunk_s, seconds - graph_s * launches);
    const int count = static_cast<int>(std::clamp(std::ceil(left_s / graph_s), 1.0, 256.0));
    runner_.announce(variant.owner, 1 + 4 * count * (graph_s + runner_.restoring_s(variant)));
    for (int k = 0; k < count; ++k) loop.graph->enqueue();
    for (const double ns : runner_.device().collect_ns()) timed_ns += std::max(ns, 1e3);
    launches += count;
    conditions_.look();
    was_throttled_ |= conditions_.is_throttled();
    clocks_mhz_.push_back(conditions_.clock_mhz().value_or(0));
  }
  runner_.announce_idle();
  return timed_ns / launches;
}

void Stretches::run_stretch(Runnable& variant) {
  const TimedRuns& loop = stage(variant);
  // A long graph's own untimed runs settle the clock.
  if (variant.run_s < settling_s) run_for(variant, loop, settling_s_);
  double graph_ns = 0;
  const auto measure = [&] { graph_ns = run_for(variant, loop, measured_s_); };
  const auto watts = meters_energy_ ? runner_.device().watts_during(measure) : std::nullopt;
  if (!meters_energy_) measure();

  const auto& overhead = loop.overhead_graph ? loop.overhead_graph : empty_.graph;
  for (int k = 0; k < 3; ++k) overhead->enqueue();
  const double overhead_ns = stats::median(runner_.device().collect_ns());
  runner_.check_guard_zones(variant.owner);
  variant.changes.merge(runner_.workspace().find_changes());
  conditions_.look(/*for_sharing=*/true);

  Loop& taken = loops_[&variant];
  taken.samples_ns.push_back(time_of_one_run_ns(graph_ns, overhead_ns, loop.runs));
  taken.clocks_mhz.push_back(std::reduce(clocks_mhz_.begin(), clocks_mhz_.end()) /
                             clocks_mhz_.size());
  if (conditions_.is_shared()) {
    ++taken.time_sliced;
  } else if (watts) {
    taken.energy.watts.push_back(std::round(10 * *watts) / 10);
    taken.energy.joules.push_back(*watts * taken.samples_ns.back() / 1e9);
  }
}

std::vector<double> Stretches::samples_ns(const Runnable& variant) {
  return loops_[&variant].samples_ns;
}

std::size_t Stretches::time_sliced(const Runnable& variant) { return loops_[&variant].time_sliced; }

double Stretches::clock_mhz(const Runnable& variant) const {
  return std::round(stats::median(loops_.at(&variant).clocks_mhz));
}

results::Energy Stretches::energy(const Runnable& variant) const {
  return loops_.at(&variant).energy;
}

}  // namespace gpuexp::measure
