#include "results/energy.h"

#include <algorithm>

#include "support/ranges.h"

namespace gpuexp::results {
namespace {

// The statistics are those of times, which count in billionths.
std::vector<double> nanojoules_of(const Row& row) {
  return collect(row.energy.joules, [](double joules) { return 1e9 * joules; });
}

}  // namespace

void judge_energy(const Point& point, Judgement& judgement) {
  std::vector<std::size_t> rivals;
  for (std::size_t i = 0; i < point.rows.size(); ++i) {
    const Row& row = point.rows[i];
    if (!is_timed(row) || row.energy.joules.empty() || row.energy.watts.empty()) continue;
    judgement.rows[i].joules = stats::estimate_median(row.energy.joules, point.error_rate);
    judgement.rows[i].watts = stats::median(row.energy.watts);
    if (can_be_best(row)) rivals.push_back(i);
  }
  const auto is_unsure = [&](std::size_t i) { return !judgement.rows[i].joules->bounded(); };
  if (rivals.size() < 2 || std::ssize(rivals) < std::ranges::count_if(point.rows, can_be_best) ||
      std::ranges::any_of(rivals, is_unsure))
    return;
  const Row& least = point.rows[std::ranges::min(
      rivals, {}, [&](std::size_t i) { return judgement.rows[i].joules->value; })];
  for (const std::size_t i : rivals) {
    const stats::Contrast contrast =
        stats::contrast_paired(nanojoules_of(least), nanojoules_of(point.rows[i]),
                               {.margin = point.margin, .error_rate = point.error_rate});
    judgement.rows[i].least_energy = contrast.verdict != stats::Verdict::slower;
  }
}

}  // namespace gpuexp::results
