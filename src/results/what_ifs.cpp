#include "results/what_ifs.h"

#include <fmt/core.h>

#include <algorithm>

namespace gpuexp::results {

Gain gain_of(const WhatIf& what_if, double margin, const Timer& timer) {
  using stats::Verdict;
  const Row& row = what_if.row;
  if (!is_timed(row) || what_if.variant_ns.empty()) return {.doubt = row.reason};
  const auto contrast = [&](stats::Samples before, stats::Samples after, double least_margin) {
    return stats::contrast_paired(
        before, after,
        {std::max(margin, least_margin), timer.tick_ns, what_if.error_rate, timer.min_width_ns()});
  };
  Gain gain{contrast(what_if.variant_ns, row.samples_ns, min_what_if_margin)};
  if (what_if.kind == WhatIf::Kind::remedy) {
    if (!gain.exists() || (row.checked && row.weak.empty())) return gain;
    return {.doubt = "it is faster, but nothing shows that it does all the work" +
                     (row.weak.empty() ? "" : ": " + row.weak)};
  }
  if (what_if.control_ns.empty()) return {.doubt = "its control did not run"};

  // A control that differs from the variant shows an effect of the rewriting, and not of the cure.
  constexpr double control_margin = 0.1;
  const stats::Contrast control = contrast(what_if.variant_ns, what_if.control_ns, control_margin);
  const std::string effect = fmt::format(
      "with the change switched off, the rewritten code takes "
      "{:.2f} times as long as the variant",
      1 / control.speedup.value);
  if (control.verdict == Verdict::faster) return {.doubt = effect};
  if (what_if.kind != WhatIf::Kind::cure &&
      contrast(what_if.control_ns, row.samples_ns, control_margin).verdict == Verdict::slower)
    return {.doubt = "with less to do it takes longer, so the rewrite has a cost of its own"};
  if (control.verdict != Verdict::slower) return gain;
  if (!gain.exists()) return {.doubt = effect};
  return {gain.contrast, "the gain may be larger: " + effect};
}

}  // namespace gpuexp::results
