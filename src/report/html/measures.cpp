#include "report/html/measures.h"

#include <algorithm>
#include <map>
#include <set>

#include "report/numbers.h"
#include "report/phrases.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Findings;
using results::RowJudgement;
using Estimated = std::optional<stats::Estimate>;

template <class Test>
bool any_row(const Findings& findings, Test test) {
  return std::ranges::any_of(findings.points, [&](const results::JudgedPoint& point) {
    return std::ranges::any_of(point.judgement.rows, test);
  });
}

Measure time_measure(const DeviceInfo& device) {
  const bool cpu = !device.traits.reports_gpu_time;
  return {
      "time",
      {cpu ? "CPU time" : "time", cpu ? cpu_caveat : "Medians and 99% intervals.", Unit::time_ns},
      [](const RowJudgement& row) {
        return row.time_ns ? Estimated(row.time_ns->median) : Estimated();
      },
      [](const RowJudgement& row) { return format_time(row.time_ns->median.value); }};
}

// A rate's interval comes from the reciprocals of its time's interval.
Measure rate_measure(std::optional<double> results::Rates::* member, const std::string& unit,
                     double per_unit = 1e9) {
  const auto of = [=](const RowJudgement& row) -> Estimated {
    if (!(row.rates.*member) || !row.time_ns) return std::nullopt;
    const double rate = *(row.rates.*member) / per_unit;
    const stats::Estimate& time = row.time_ns->median;
    if (!time.bounded() || time.low <= 0) return stats::Estimate{rate};
    return stats::Estimate{rate, rate * time.value / time.high, rate * time.value / time.low};
  };
  return {"rate", {unit, "Medians and 99% intervals."}, of, [=](const RowJudgement& row) {
            return format_number(of(row)->value) + ' ' + unit;
          }};
}

Measure speedup_measure(const std::set<std::string>& baselines) {
  const std::string baseline = baselines.size() == 1 ? *baselines.begin() : "the baseline";
  return {"speedup",
          {"speed-up over " + baseline, "99% intervals; over 1x is faster.", Unit::ratio,
           Axis::Tick{1}},
          [](const RowJudgement& row) {
            return row.contrast ? Estimated(row.contrast->speedup) : Estimated();
          },
          [](const RowJudgement& row) { return describe_briefly(*row.contrast); }};
}

}  // namespace

std::vector<Measure> measures_of(const Findings& findings, const Axes& axes,
                                 const DeviceInfo& device) {
  using results::Rates;
  std::vector<Measure> measures;
  const auto offer = [&](Measure measure) {
    const bool has_data =
        any_row(findings, [&](const auto& row) { return measure.of(row).has_value(); });
    if (has_data) measures.push_back(std::move(measure));
    return has_data;
  };
  offer(time_measure(device));
  offer(speedup_measure(axes.baselines));
  const bool in_tera =
      any_row(findings, [](const auto& row) { return row.rates.flops_per_s >= 1e13; });
  if (offer(
          rate_measure(&Rates::flops_per_s, in_tera ? "TFLOP/s" : "GFLOP/s", in_tera ? 1e12 : 1e9)))
    return measures;
  if (!offer(rate_measure(&Rates::bytes_per_s, "GB/s"))) {
    offer(rate_measure(&Rates::items_per_s, "G items/s"));
  } else if (any_row(findings,
                     [](const auto& row) { return row.rates.share_of_peak.has_value(); })) {
    measures.back().frame.guide = {device.peak_bytes_per_s / 1e9, "the memory's peak"};
  }
  return measures;
}

std::vector<std::string> leading_variants(const Findings& findings, const Axes& axes,
                                          std::size_t max_variants) {
  std::map<std::string, double> lag;  // each variant's smallest relative gap to the fastest
  for (const auto& [point, judgement] : findings.points) {
    double fastest_ns = std::numeric_limits<double>::max();
    for (const RowJudgement& row : judgement.rows) {
      if (row.time_ns) fastest_ns = std::min(fastest_ns, row.time_ns->median.value);
    }
    for (std::size_t at = 0; at < point->rows.size(); ++at) {
      const RowJudgement& row = judgement.rows[at];
      if (!row.time_ns) continue;
      const double behind =
          point->rows[at].name == point->baseline
              ? -1
              : (row.time_ns->median.value - fastest_ns) / std::max(fastest_ns, 1.0);
      double& known = lag.try_emplace(point->rows[at].name, behind).first->second;
      known = std::min(known, behind);
    }
  }
  std::vector<std::string> timed = axes.variants;
  std::erase_if(timed, [&](const std::string& name) { return !lag.contains(name); });
  std::vector<std::string> leaders = timed;
  std::ranges::stable_sort(leaders, {}, [&](const std::string& name) { return lag.at(name); });
  leaders.resize(std::min(max_variants, leaders.size()));
  std::erase_if(timed, [&](const auto& name) { return !contains(leaders, name); });
  return timed;
}

}  // namespace gpuexp::report
