#include "plan/limits.h"

namespace gpuexp::plan {
namespace {

constexpr double max_rows = 1e6;
constexpr double max_listed_to_search = 300e3;

[[noreturn]] void refuse(const PlannedExperiment& planned, const Family& family,
                         const char* limit) {
  const config::Experiment& experiment = planned.experiment;
  for (const auto* params : {&experiment.params, &family.variant->params}) {
    for (const config::Axis& axis : *params) {
      if (!axis.range || axis.range->multiplies || axis.range->by.text != "2") continue;
      throw InputError(axis.range->by.at,
                       "the experiment '{}' takes the plan over the limit of {}; sweep fewer "
                       "values: `step: 2` adds 2 to '{}', and `times: 2` would double it",
                       experiment.name, limit, axis.names[0]);
    }
  }
  const bool could_search = family.sweep.rank() > 0 && !family.variant->search;
  throw InputError(
      experiment.params.empty() || could_search ? family.variant->at : experiment.params[0].at,
      "the experiment '{}' takes the plan over the limit of {}; sweep fewer values{}",
      experiment.name, limit,
      could_search ? ", or try only some, by giving this variant `search: {members: 1000}`" : "");
}

// Estimates the family's rows over all points, or the number of points if `family` is null.
Sweep::Guess mean_guess(const PlannedExperiment& planned, const Family* family,
                        const DeviceInfo& device, int paths) {
  std::mt19937_64 random;  // NOLINT(*-random-generator-seed)
  Sweep::Guess mean{0, 0};
  for (int path = 0; path < paths; ++path) {
    expr::Scope scope = device_scope(device);
    const Sweep::Guess points = planned.sweep.guess(scope, random);
    const Sweep::Guess members = family != nullptr && points.kept > 0
                                     ? family->sweep.guess(scope, random)
                                     : Sweep::Guess{1, 1};
    mean.kept += points.kept * members.kept / paths;
    mean.tested += points.tested * members.tested / paths;
  }
  return mean;
}

}  // namespace

void Limits::survey(PlannedExperiment& planned, const DeviceInfo& device) {
  constexpr int many_paths = 4096;
  for (Family& family : planned.families) {
    Sweep::Guess guess = mean_guess(planned, &family, device, 4);
    if (guess.tested > max_rows / 100 || family.variant->search)
      guess = mean_guess(planned, &family, device, many_paths);
    if (family.variant->search) {
      family.is_listed = guess.kept <= max_listed_to_search && guess.tested <= max_tested;
      guess = mean_guess(planned, nullptr, device, many_paths);
    }
    guessed_rows_ += rows_per_variant_ * guess.kept;
    // The estimate is rough, so a plan nearer to the limit is left for `add_row` to count exactly.
    if (guessed_rows_ > 2 * max_rows) refuse(planned, family, "1,000,000 rows");
    if (guess.tested > max_tested)
      refuse(planned, family, "50,000,000 combinations for `where` to test");
  }
}

void Limits::add_row(const PlannedExperiment& planned, const Family& family) {
  rows_ += rows_per_variant_;
  if (rows_ > max_rows) refuse(planned, family, "1,000,000 rows");
}

}  // namespace gpuexp::plan
