#include "report/phrases.h"

#include <fmt/core.h>

#include "core_types/counters.h"
#include "core_types/to_string.h"
#include "report/numbers.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using stats::Verdict;

// A slowdown reads as "2x slower", never as "0.5x".
stats::Estimate factor_of(const stats::Contrast& contrast) {
  const stats::Estimate& speedup = contrast.speedup;
  if (contrast.verdict != Verdict::slower) return speedup;
  return {1 / speedup.value, 1 / speedup.high, 1 / speedup.low};
}

// If the smallest factor of a phrase is near 1, all its factors get one more digit to differ
// from 1.
std::string format_factor(double factor, double smallest) {
  return smallest < 1.015 ? fmt::format("{:.3f}", factor) : format_number(factor);
}

}  // namespace

std::string describe(const stats::Contrast& contrast) {
  const stats::Estimate factor = factor_of(contrast);
  if (contrast.identical) return "same (identical code)";
  if (contrast.verdict == Verdict::same) {
    return fmt::format("same (within {})", format_percent(contrast.margin));
  }
  if (!factor.bounded()) return "unclear (too few samples)";
  if (contrast.verdict == Verdict::unclear) {
    const int digits = factor.high - factor.low < 0.02 ? 3 : 2;
    return fmt::format("unclear ({0:.{2}f}x to {1:.{2}f}x as fast)", factor.low, factor.high,
                       digits);
  }
  return fmt::format("{} ({} to {})", describe_briefly(contrast),
                     format_factor(factor.low, factor.low), format_factor(factor.high, factor.low));
}

std::string describe(const std::map<Status, std::size_t>& counts) {
  const auto text = [](auto& each) {
    return fmt::format("{} {}", each.second, name_of(each.first));
  };
  return listed(collect(counts, text), counts.size());
}

std::string describe_briefly(const stats::Contrast& contrast) {
  if (contrast.verdict == Verdict::unclear) return "unclear";
  if (contrast.identical) return "same";
  if (contrast.verdict == Verdict::same) return "same ±" + format_percent(contrast.margin);
  const double factor = factor_of(contrast).value;
  return fmt::format("{}x {}", format_factor(factor, factor), name_of(contrast.verdict));
}

std::string_view verdict_word(const results::RowJudgement& row) {
  if (row.is_baseline) return "baseline";
  return row.contrast ? name_of(row.contrast->verdict) : "";
}

std::string device_title(const DeviceInfo& device) {
  return !device.traits.reports_gpu_time ? "CPU" : device.name;
}

std::string listed(std::vector<std::string> names, std::size_t max_names) {
  if (names.size() < 2) return join(names, "");
  std::string last = names.back();
  if (names.size() > max_names + 1) last = fmt::format("{} more", names.size() - max_names);
  names.resize(std::min(max_names, names.size() - 1));
  return join(names, ", ") + " and " + last;
}

std::string counter_title(const std::string& metric) {
  static const std::map<std::string, std::string> titles{
      {metric::dram_read_bytes, "DRAM B read"},
      {metric::dram_write_bytes, "DRAM B written"},
      {metric::l2_bytes, "L2 B"},
      {metric::load_requests, "load requests"},
      {metric::load_sectors, "load sectors"},
      {metric::store_requests, "store requests"},
      {metric::store_sectors, "store sectors"},
      {metric::shared_loads, "shared loads"},
      {metric::shared_load_conflicts, "load conflicts"},
      {metric::shared_stores, "shared stores"},
      {metric::shared_store_conflicts, "store conflicts"},
      {metric::shared_atomics, "shared atomics"},
      {metric::l2_atomic_sectors, "L2 atom sectors"},
      {metric::l2_reduction_sectors, "L2 red sectors"},
      {metric::instructions, "warp instructions"},
      {metric::occupancy_pct, "occupancy %"}};
  const auto found = titles.find(std::string(metric::usual_name(metric)));
  return found == titles.end() ? metric : found->second;
}

}  // namespace gpuexp::report
