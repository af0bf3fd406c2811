#include "report/formats.h"

#include <fmt/core.h>

#include <set>

#include "core_types/to_string.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/text/tables.h"
#include "report/tuning.h"
#include "report/what_ifs.h"
#include "results/outcome.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Findings;

// Returns text such as "NVIDIA H100 80GB HBM3, cold L2, n = 2^24".
std::string setting_of(const DeviceInfo& device, const Findings& findings, const Axes& axes) {
  const bool on_cpu = !device.traits.reports_gpu_time;
  std::vector<std::string> parts{on_cpu ? "CPU times (they tell nothing of a GPU)" : device.name};
  std::set<Cache> caches;
  for (const results::JudgedPoint& judged : findings.points) {
    for (const results::Row& row : judged.point->rows) caches.insert(row.cache);
  }
  if (!on_cpu && caches.size() == 1) {
    parts.push_back(*caches.begin() == Cache::loop
                        ? "in a loop"
                        : fmt::format("{} L2", name_of(*caches.begin())));
  }
  if (!axes.constants.empty()) parts.push_back(to_string(axes.constants));
  return join(parts, ", ");
}

void print_claims(Printer& out, const Findings& findings, const Axes& axes) {
  constexpr std::size_t indent = 13;
  constexpr std::array styles{Style::good, Style::bad, Style::warning, Style::warning, Style::dim};
  out.gap();
  for (const results::ClaimFindings& claim : findings.claims) {
    const Cell result{fmt::format("  {}", name_of(claim.result)),
                      styles.at(static_cast<int>(claim.result))};
    const std::string why = explain_claim(claim, findings, axes);
    const bool beside = !why.empty() && axes.names.empty();
    out.labelled(result, {beside ? fmt::format("{} ({})", claim.says, why) : claim.says}, indent);
    if (!why.empty() && !beside) out.paragraph({why, Style::dim}, indent);
  }
}

void print_tunings(Printer& out, const Findings& findings, const Axes& axes) {
  for (const results::JudgedPoint& judged : findings.points) {
    const std::string label = describe_point(axes, *judged.point);
    for (Tuning& tuning : tunings(judged, /*with_small=*/label.empty())) {
      out.gap();
      if (!tuning.coverage.empty())
        out.paragraph({(label.empty() ? "" : "At " + label + ", ") + tuning.coverage}, 2);
      for (const Cell& remark : tuning.remarks) out.paragraph(remark, 6);
      out.gap();
      if (!tuning.influence.lines.empty()) out.grid(std::move(tuning.influence));
      out.gap();
      for (const Cell& line : tuning.pin) out.paragraph(line, 2);
    }
  }
}

void print_what_ifs(Printer& out, const Findings& findings, const Axes& axes, const Timer& timer) {
  bool any_line_gains = false;
  for (const results::JudgedPoint& judged : findings.points) {
    const results::Point& point = *judged.point;
    const std::string label = describe_point(axes, point);
    for (const results::WhatIfs& what_ifs : point.what_ifs) {
      const results::Row* row = point.row_named(what_ifs.variant);
      if (row == nullptr || !is_timed(*row)) continue;
      WhatIfSummary summary = summarise(what_ifs, point.margin, timer);
      any_line_gains |= summary.has_wrong_results;
      out.gap();
      out.paragraph({fmt::format("{}{}  {}", row->name, label.empty() ? "" : " at " + label,
                                 format_time(stats::median(row->samples_ns))),
                     Style::bold},
                    2);
      if (!summary.gains.lines.empty()) out.grid(std::move(summary.gains));
      for (const Cell& remark : summary.remarks) out.paragraph(remark, 2);
    }
  }
  out.gap();
  if (any_line_gains) out.paragraph({wrong_on_purpose, Style::dim}, 2);
}

void print_experiment(Printer& out, const results::Header& header, const Findings& findings) {
  const DeviceInfo& device = header.device;
  const Axes axes = axes_of(findings);
  out.gap();
  out.paragraph(
      {findings.name + (findings.question.empty() ? "" : ": ") + findings.question, Style::bold});
  out.paragraph({setting_of(device, findings, axes)});
  if (axes.names.empty()) {
    for (const results::JudgedPoint& judged : findings.points) {
      out.gap();
      if (const std::string answer = winner(judged); !answer.empty())
        out.paragraph({answer, Style::bold}, 2);
      print_point(out, judged);
    }
  } else {
    print_sweep(out, findings, axes);
  }
  print_tunings(out, findings, axes);
  print_what_ifs(out, findings, axes, header.timer);
  print_claims(out, findings, axes);
}

}  // namespace

void print_failures(Printer& out, const std::vector<std::string>& failures) {
  for (const std::string& failure : failures) {
    out.gap();
    out.labelled({"Failed:"}, {failure}, 8);
  }
}

void print_results(Printer& out, const results::Results& results) {
  const DeviceInfo& device = results.header.device;
  std::vector<std::string> absent;
  for (const Findings& findings : results::findings_of(results)) {
    if (findings.points.empty()) {
      absent.push_back(findings.name);
    } else {
      print_experiment(out, results.header, findings);
    }
  }
  // Warnings about the whole run come last, so that they stay visible in a terminal.
  out.gap();
  if (!absent.empty()) out.paragraph({"No points of " + listed(absent, 20) + ".", Style::warning});
  if (const std::string missing = results::describe_missing_points(results); !missing.empty()) {
    out.paragraph({"Incomplete: " + missing + ".", Style::warning});
  }
  if (device.traits.reports_gpu_time) return;
  std::size_t passed = 0, rows = 0;
  for (const results::Point& point : results.points) {
    rows += point.rows.size();
    passed += std::ranges::count_if(point.rows,
                                    [&](auto& row) { return check_of(point, row) == "passed"; });
  }
  out.paragraph(
      {fmt::format("{} of {} passed the check. {}", passed, counted(rows, "row"), cpu_caveat),
       Style::warning});
}

}  // namespace gpuexp::report
