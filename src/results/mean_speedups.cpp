#include "results/mean_speedups.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "results/screening.h"

namespace gpuexp::results {
namespace {

void include_point(MeanSpeedup& mean, const Point& point, const stats::Estimate& speedup) {
  if (mean.points == 0) mean.geometric_mean = {1, 1, 1};
  if (mean.points == 0 || speedup.value < mean.worst) {
    mean.worst = speedup.value;
    mean.worst_point = &point;
  }
  const double weight = 1.0 / static_cast<double>(++mean.points);
  for (const auto part : {&stats::Estimate::value, &stats::Estimate::low, &stats::Estimate::high}) {
    double& so_far = mean.geometric_mean.*part;
    so_far = std::pow(so_far, 1 - weight) * std::pow(std::max(speedup.*part, 0.0), weight);
  }
}

}  // namespace

std::vector<MeanSpeedup> mean_speedups(const Findings& findings) {
  std::vector<MeanSpeedup> means;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  std::set<std::string_view> failed;
  for (const auto& [point, judgement] : findings.points) {
    for (const Row& row : screened_rows(*point)) {
      if (has_failed(row)) failed.insert(row.name);
    }
    for (std::size_t i = 0; i < point->rows.size(); ++i) {
      const Row& row = point->rows[i];
      const RowJudgement& judged = judgement.rows[i];
      if (has_failed(row)) failed.insert(row.name);
      if (!judged.contrast || !judged.baseline || row.role != Role::declared) continue;
      const std::string& baseline = point->rows[*judged.baseline].name;
      const auto [position, is_new] = positions.try_emplace({row.name, baseline}, means.size());
      if (is_new) means.push_back({row.name, baseline});
      means[position->second].is_checked &= is_eligible(row);
      include_point(means[position->second], *point, judged.contrast->speedup);
    }
  }
  std::erase_if(means, [&](const MeanSpeedup& mean) { return failed.contains(mean.variant); });
  std::ranges::stable_sort(means, std::greater(), [](const MeanSpeedup& mean) {
    return std::pair(mean.points, mean.geometric_mean.value);
  });
  return means;
}

}  // namespace gpuexp::results
