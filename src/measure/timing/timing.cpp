#include "measure/timing/timing.h"

#include <algorithm>

#include "core_types/to_string.h"
#include "measure/timing/rested_rounds.h"
#include "measure/timing/sampler.h"
#include "measure/timing/stretches.h"
#include "stats/verdict.h"
#include "support/ranges.h"

namespace gpuexp::measure {
namespace {

using Variants = std::vector<Runnable*>;

// A loop that is mostly launches, or that leaves most SMs idle, draws little power.
bool may_reach_power_limit(const Runnable& variant, const Measurements& measured) {
  const auto leaves_sms_idle = [](const KernelInfo& kernel) {
    return kernel.occupancy && kernel.occupancy->waves * kernel.occupancy->blocks_per_sm < 0.25;
  };
  return variant.run_s > 4e-6 &&
         (measured.kernels.empty() || !std::ranges::all_of(measured.kernels, leaves_sms_idle));
}

class Timing {
 public:
  Timing(Runner& runner, Variants variants, TrialReport& report)
      : runner_(runner),
        sampling_(runner.task().sampling),
        variants_(std::move(variants)),
        report_(report),
        random_(sampling_.seed ^ std::hash<std::string>()(to_string(runner.task().params))) {}

  // The variants at the power limit come last, so that the others find the GPU rested.
  void run() {
    const bool is_screening = sampling_.mode == Sampling::Mode::eliminating;
    const bool meters_energy = sampling_.measures_energy && !is_screening && has_meter();
    const auto is_loop = [&](const Runnable* variant) {
      return variant->cache == Cache::loop && !is_screening;
    };
    Variants below_limit = variants_, at_limit;
    std::erase_if(below_limit, [&](auto* variant) { return !is_loop(variant) && !meters_energy; });
    const auto is_sustained = [&](auto* variant) {
      return is_loop(variant) && contains(at_limit, variant);
    };
    move_if_at_limit(below_limit, at_limit, Stretches::Probe::quick);
    Variants on_rested_gpu = variants_;
    std::erase_if(on_rested_gpu, is_sustained);
    if (!on_rested_gpu.empty()) {
      RestedRounds rounds(runner_, random_, report_);
      sample(runner_, sampling_, rounds, on_rested_gpu, report_);
      for (const Runnable* variant : on_rested_gpu) keep_samples(*variant, rounds);
    }
    // A loop that is wrongly timed at the full clock would beat a rival that is not.
    if (!at_limit.empty() || report_.rested || meters_energy)
      move_if_at_limit(below_limit, at_limit, Stretches::Probe::thorough);
    if (!meters_energy) below_limit.clear();
    for (const Variants& group : {below_limit, at_limit}) {
      if (group.empty()) continue;
      Sampling shorter = sampling_;
      shorter.repetitions = std::min<int>(shorter.repetitions, stats::min_rounds);
      sample(runner_, shorter, stretches(), group, report_);
      for (const Runnable* variant : group) {
        if (meters_energy) keep_energy(*variant);
        if (!is_sustained(variant)) continue;
        keep_samples(*variant, stretches());
        measured(*variant).sustained_clock_mhz = stretches().clock_mhz(*variant);
      }
    }
    if (!time_sliced_.empty()) mark_time_sliced();
  }

 private:
  Measurements& measured(const Runnable& variant) {
    return report_.variants[variant.owner.variant];
  }

  Stretches& stretches() {
    if (!stretches_) stretches_.emplace(runner_, random_, has_meter_);
    return *stretches_;
  }

  bool has_meter() {
    try {
      runner_.device().watts_during([] {});
      has_meter_ = true;
    } catch (const backend::Unsupported& error) {
      for (const Runnable* variant : variants_)
        measured(*variant).notes.push_back(std::string("no energy: ") + error.what());
    }
    return has_meter_;
  }

  void move_if_at_limit(Variants& from, Variants& to, Stretches::Probe probe) {
    if (runner_.device().rested_clock_mhz == 0) return;
    std::erase_if(from, [&](Runnable* variant) {
      if (!may_reach_power_limit(*variant, measured(*variant)) ||
          !stretches().reaches_power_limit(*variant, probe))
        return false;
      to.push_back(variant);
      return true;
    });
  }

  // The median is a whole run's time while under half of the samples are cut.
  void keep_samples(const Runnable& variant, Rounds& rounds) {
    const std::vector<double>& samples = measured(variant).samples_ns = rounds.samples_ns(variant);
    if (2 * rounds.time_sliced(variant) >= samples.size()) time_sliced_.push_back(&variant);
  }

  void keep_energy(const Runnable& variant) {
    measured(variant).energy = stretches().energy(variant);
    if (measured(variant).energy.joules.empty()) {
      measured(variant).notes.emplace_back(
          "no energy: another process was using the GPU, or NVML's counter did not move; run again "
          "when nvidia-smi shows the GPU free");
    }
  }

  // If the other process came and went, a rival that is as long may just have been luckier.
  void mark_time_sliced() {
    const std::string others = Conditions(runner_.device()).name_other_processes();
    for (const Runnable* variant : variants_) {
      Measurements& row = measured(*variant);
      if (contains(time_sliced_, variant) || stats::median(row.samples_ns) > time_sliced_from_ns)
        row.time_sliced_by = others;
    }
  }

  Runner& runner_;
  const Sampling& sampling_;
  Variants variants_;
  TrialReport& report_;
  std::mt19937_64 random_;
  bool has_meter_ = false;
  std::optional<Stretches> stretches_;
  std::vector<const Runnable*> time_sliced_;
};

}  // namespace

void time_variants(Runner& runner, ActiveVariants& active, TrialReport& report) {
  Variants timed;
  for (auto& [i, runnable] : active) {
    if (runner.task().variants[i].is_timed) timed.push_back(&runnable);
  }
  const auto restore_only_changed_lines = [&](bool only) {
    for (const Runnable* variant : timed) {
      if (variant->restorer) variant->restorer->only_changed_lines(only);
    }
  };
  restore_only_changed_lines(true);
  Timing(runner, timed, report).run();
  restore_only_changed_lines(false);
  std::erase_if(active, [&](const auto& each) { return report.variants[each.first].dropped; });
}

}  // namespace gpuexp::measure
