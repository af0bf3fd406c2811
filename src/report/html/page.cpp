#include "report/formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core_types/to_string.h"
#include "report/evidence.h"
#include "report/html/plots.h"
#include "report/html/style.h"
#include "report/html/svg.h"
#include "report/html/table.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/tuning.h"
#include "report/what_ifs.h"
#include "results/outcome.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Findings;

constexpr std::size_t max_listed = 8;  // for variants with evidence, and for kinds of failure

// Fills an HTML template, escaping each argument. All of the user's text must pass through here.
template <class... Texts>
std::string fill(std::string_view markup, const Texts&... texts) {
  return fmt::format(fmt::runtime(markup), escape(texts)...);
}

std::string card(const std::string& markup, std::string_view style = "") {
  return markup.empty() ? "" : fmt::format("<div class='card {}'>{}</div>\n", style, markup);
}

std::string list_of(const std::vector<std::string>& texts) {
  std::string items;
  for (const std::string& text : texts) items += fill("<li>{}</li>", text);
  return items.empty() ? "" : "<ul>" + items + "</ul>";
}

// Returns text such as "at n = 2^20", or "" if nothing is swept.
std::string at_point(const Axes& axes, const results::Point& point) {
  return axes.names.empty() ? "" : "at " + describe_point(axes, point);
}

std::string answer(const Findings& findings, const Axes& axes) {
  std::string markup;
  for (const results::ClaimFindings& claim : findings.claims) {
    markup += fill(
        "<div class='claim'><span class='badge "
        "{0}'>{0}</span><div>{1}<small>{2}</small></div></div>\n",
        name_of(claim.result), claim.says, explain_claim(claim, findings, axes));
  }
  for (const std::string& sentence : winners(findings, axes)) markup += fill("<p>{}</p>", sentence);
  for (const results::JudgedPoint& at : findings.points) {
    if (const std::string sentence = axes.names.empty() ? winner(at) : ""; !sentence.empty())
      markup += fill("<p>{}</p>", sentence);
  }
  return card(markup);
}

// Lists the failures. A variant's rows with the same status are listed once.
std::string failed_rows(const Findings& findings, const Axes& axes) {
  struct Failure {
    const results::Point* point = nullptr;
    const results::Row* row = nullptr;
    std::size_t count = 0;
  };
  std::map<std::pair<std::string, Status>, Failure> failures;
  for (const results::JudgedPoint& at : findings.points) {
    for (const results::Row& row : at.point->rows) {
      if (!results::has_failed(row)) continue;
      ++failures.try_emplace({row.name, row.status}, Failure{at.point, &row}).first->second.count;
    }
  }
  std::string markup;
  std::size_t listed = 0;
  for (const auto& [key, failure] : failures) {
    if (listed++ == max_listed) {
      return card(markup + fill("<p>The table has {}.</p>",
                                counted(failures.size() - max_listed, "more failed variant")),
                  "alert");
    }
    std::string point_label = at_point(axes, *failure.point);
    if (failure.count > 1) point_label += " and " + counted(failure.count - 1, "more point");
    markup +=
        fill("<h3>{}: <span class='failed'>{}</span> <small>{}</small></h3>", key.first,
             name_of(key.second), point_label) +
        fill(key.second == Status::compile_error ? "<pre>{}</pre>" : "<p class='lines'>{}</p>",
             failure.row->reason);
  }
  return card(markup, "alert");
}

std::string evidence_at(const results::JudgedPoint& at, const Axes& axes) {
  const auto& rows = at.judgement.rows;
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index].contrast) order.push_back(index);
  }
  if (order.size() > max_listed) {
    std::ranges::stable_sort(order, {},
                             [&](auto index) { return -rows[index].contrast->speedup.value; });
    order.resize(max_listed / 2);
  }
  std::string markup;
  for (const std::size_t index : order) {
    const auto lines = evidence(*at.point, at.judgement, index, *rows[index].baseline);
    if (lines.empty()) continue;
    markup += fill("<h3>{} against {}: <span class='{}'>{}</span> <small>{}</small></h3>",
                   at.point->rows[index].name, at.point->rows[*rows[index].baseline].name,
                   verdict_word(rows[index]), describe(*rows[index].contrast),
                   at_point(axes, *at.point)) +
              list_of(lines);
  }
  if (const auto lines = evidence_against_runner_up(at); !lines.empty()) {
    markup +=
        fill("<h3>{} <small>{}</small></h3>", describe_runner_up(at), at_point(axes, *at.point)) +
        list_of(lines);
  }
  return markup;
}

std::string tuning_cards(const Findings& findings, const Axes& axes) {
  std::string cards;
  for (const results::JudgedPoint& at : findings.points) {
    for (Tuning& tuning : tunings(at, /*with_small=*/axes.names.empty())) {
      std::string markup =
          fill("<h3>{} <small>{}</small></h3>", tuning.coverage, at_point(axes, *at.point));
      for (const Cell& remark : tuning.remarks) markup += fill("<p>{}</p>", remark.text);
      if (!tuning.influence.lines.empty()) markup += markup_of(std::move(tuning.influence));
      for (const Cell& line : tuning.pin)
        markup += fill(line.verbatim ? "<pre>{}</pre>" : "<p>{}</p>", line.text);
      cards += card(markup);
    }
  }
  return cards;
}

// Shows a variant's gains, and its source with each line's costs and gains.
std::string line_by_line(const results::Point& point, const results::Row& row, const Timer& timer) {
  const auto what_ifs = std::ranges::find(point.what_ifs, row.name, &results::WhatIfs::variant);
  if (what_ifs == point.what_ifs.end()) return html_source(*row.inspection, {});
  WhatIfSummary summary = summarise(*what_ifs, point.margin, timer);
  std::string markup = summary.gains.lines.empty() ? "" : markup_of(std::move(summary.gains));
  for (const Cell& remark : summary.remarks) markup += fill("<p>{}</p>", remark.text);
  if (what_ifs->lines.empty()) return markup;
  LineRemarks gains;
  for (const results::WhatIf& what_if : what_ifs->all) {
    gains.emplace(std::pair(what_if.file, what_if.line),
                  fmt::format("If {}: {}", what_if.supposing,
                              describe_gain(what_if, gain_of(what_if, point.margin, timer))));
  }
  return markup + fill("<p class='soft'>{}</p>", wrong_on_purpose) +
         html_source({what_ifs->lines}, gains);
}

// Shows each variant line by line, from the last point where it was inspected or had what-ifs.
std::string sources(const Findings& findings, const Axes& axes, const Timer& timer) {
  constexpr std::size_t max_shown = 32;
  std::vector<std::pair<const results::Point*, const results::Row*>> shown;
  for (const results::JudgedPoint& at : findings.points) {
    for (const results::Row& row : at.point->rows) {
      if ((!row.inspection || row.inspection->lines.empty()) &&
          !contains(at.point->what_ifs, row.name, &results::WhatIfs::variant))
        continue;
      std::erase_if(shown, [&](const auto& each) { return each.second->name == row.name; });
      if (shown.size() < max_shown) shown.emplace_back(at.point, &row);
    }
  }
  std::string markup;
  for (const auto& [point, row] : shown) {
    markup += fill("<details class='card' {}><summary>{}, line by line <small>{}</small></summary>",
                   shown.size() <= max_listed ? "open" : "", row->name, at_point(axes, *point)) +
              line_by_line(*point, *row, timer) + "</details>\n";
  }
  return markup;
}

// The link embeds the image as a data URL, so that saving it needs no script.
std::string figure(const Plot& plot) {
  std::string address;
  for (const char c : plot.second) {
    address += contains("%#&\"<>\n\t", c) ? fmt::format("%{:02X}", int{c}) : std::string(1, c);
  }
  return fmt::format(
      "<figure>{}<figcaption><a download='{}' href=\"data:image/svg+xml,{}\">Save</a>"
      "</figcaption></figure>\n",
      plot.second, plot.first, address);
}

std::string section(const Findings& findings, std::size_t number, const results::Header& header) {
  const DeviceInfo& device = header.device;
  const Axes axes = axes_of(findings);
  const bool asks = !findings.question.empty();
  std::string markup = fill(
      "<section id='e{}'><p class='name soft'>{}</p><h2>{}</h2><p class='soft'>{}</p>\n",
      std::to_string(number), asks ? findings.name : "", asks ? findings.question : findings.name,
      findings.points.empty() ? "No point was measured." : to_string(axes.constants));
  std::string why;
  for (const std::size_t at : key_points(findings)) why += evidence_at(findings.points[at], axes);
  markup += answer(findings, axes) + failed_rows(findings, axes) + tuning_cards(findings, axes) +
            "<div class='plots'>";
  for (const Plot& plot : plots(findings, axes, device)) markup += figure(plot);
  return markup + "</div>" + card(why) + html_table(findings, axes, device) +
         sources(findings, axes, header.timer) + "</section>\n";
}

std::string index_of(const std::vector<Findings>& experiments) {
  if (experiments.size() < 2) return {};
  std::string rows;
  for (std::size_t at = 0; at < experiments.size(); ++at) {
    const Findings& findings = experiments[at];
    rows += fill("<tr><td><a class='name' href='#e{}'>{}</a></td><td>{}</td><td>",
                 std::to_string(at + 1), findings.name, findings.question);
    std::map<Status, int> failures;
    for (const results::JudgedPoint& judged : findings.points) {
      for (const results::Row& row : judged.point->rows) {
        if (results::has_failed(row)) ++failures[row.status];
      }
    }
    for (const auto& [status, count] : failures)
      rows +=
          fill(" <span class='badge failed'>{} {}</span>", std::to_string(count), name_of(status));
    std::map<results::ClaimResult, int> tally;
    for (const auto& claim : findings.claims) ++tally[claim.result];
    for (const auto& [result, count] : tally) {
      rows +=
          fill(" <span class='badge {1}'>{0} {1}</span>", std::to_string(count), name_of(result));
    }
    rows += "</td></tr>\n";
  }
  return "<nav class='card'><table>" + rows + "</table></nav>\n";
}

std::string machine(const results::Results& results) {
  const results::Header& header = results.header;
  const DeviceInfo& device = header.device;
  std::string items;
  const auto add = [&](std::string_view term, const std::string& text) {
    if (!text.empty()) items += fill("<dt>{}</dt><dd>{}</dd>\n", term, text);
  };
  add("device", device_title(device));
  if (device.traits.reports_gpu_time) {
    std::set<std::string> gpus;
    for (const results::Point& point : results.points) gpus.insert(point.gpu);
    add("architecture", fmt::format("{}, {} SMs", device.arch, device.sm_count));
    const std::string peak =
        device.peak_bytes_per_s > 0
            ? fmt::format(", {} GB/s at peak", format_number(device.peak_bytes_per_s / 1e9))
            : "";
    add("memory",
        fmt::format("{}{}; {} of L2", format_bytes(static_cast<double>(device.memory_bytes)), peak,
                    format_bytes(static_cast<double>(device.l2_bytes))));
    add("driver", device.driver);
    add("timer", fmt::format("{}, in ticks of {:g} ns", header.timer.name, header.timer.tick_ns));
    add("ran on", join({gpus.begin(), gpus.end()}, ", "));
  }
  add("compiler", header.compiler);
  add("gpuexp", header.version);
  add("against revision", header.revision);
  add("command", join(header.command, " "));
  add("started", header.time);
  return "<section><h2>The machine</h2>" + card("<dl>" + items + "</dl>") + "</section>\n";
}

}  // namespace

std::string html(const results::Results& results) {
  const DeviceInfo& device = results.header.device;
  const std::vector<Findings> experiments = results::findings_of(results);
  const std::string title = fmt::format(
      "{} on {}",
      experiments.size() == 1 ? experiments[0].name : counted(experiments.size(), "experiment"),
      device_title(device));
  std::string page = fill(
                         "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\n"
                         "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
                         "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
                         "style-src 'unsafe-inline'\">\n<title>{}</title>\n<style>",
                         title) +
                     page_style +
                     fill("</style></head><body>\n<h1>{}</h1><p class='soft'>{}</p>\n", title,
                          results.header.time.substr(0, results.header.time.find('T')));
  if (!device.traits.reports_gpu_time) page += card(escape(cpu_caveat), "alert");
  if (const std::string missing = results::describe_missing_points(results); !missing.empty()) {
    page += card(fill("These results are incomplete: {}.", missing), "alert");
  }
  page += index_of(experiments);
  for (std::size_t at = 0; at < experiments.size(); ++at)
    page += section(experiments[at], at + 1, results.header);
  return page + machine(results) + "</body></html>\n";
}

}  // namespace gpuexp::report
