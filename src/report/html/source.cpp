#include "report/html/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/html/svg.h"
#include "report/waste.h"

namespace gpuexp::report {
namespace {

// Returns a table cell with the line's cost per warp-level request.
std::string cost_cell(const results::SourceLine& line, const std::string& kind) {
  const auto found = line.costs.find(kind);
  if (found == line.costs.end() || !(found->second.requests > 0)) return "<td></td>";
  const auto [requests, used, needed] = found->second;
  return fmt::format("<td class='number'>{}</td>",
                     kind == results::costs::lanes
                         ? fmt::format("{:.3g}", needed / requests)
                         : fmt::format("{:.3g} / {:.3g}", used / requests, needed / requests));
}

}  // namespace

std::string html_source(const results::Inspection& inspection) {
  namespace costs = results::costs;
  std::vector<std::string> kinds;
  for (const char* kind : {costs::lanes, costs::global_loads, costs::global_stores,
                           costs::shared_loads, costs::shared_stores, costs::atomics}) {
    const auto has = [&](const results::SourceLine& line) { return line.costs.contains(kind); };
    if (std::ranges::any_of(inspection.lines, has)) kinds.emplace_back(kind);
  }
  std::string markup =
      "<p class='soft'>For each request of a warp: the active lanes, and the sectors or turns that "
      "it used / needed.</p><table class='source'><tr><th>line</th>";
  for (const std::string& kind : kinds) markup += fmt::format("<th class='number'>{}</th>", kind);
  markup += "<th></th></tr>\n";
  const std::vector<Waste> wastes = wastes_in(inspection);
  const results::SourceLine* last = nullptr;
  for (const results::SourceLine& line : inspection.lines) {
    const bool follows =
        last != nullptr && last->file == line.file && last->number == line.number - 1LL;
    last = &line;
    std::string remarks;
    for (const Waste& waste : wastes) {
      if (waste.line == &line)
        remarks += fmt::format("<small>{}; {}</small>", waste.what, waste.advice);
    }
    markup += fmt::format("<tr class='{} {}'><td class='number soft'>{}{}</td>",
                          follows ? "" : "apart", remarks.empty() ? "" : "slower",
                          follows ? "" : escape(line.file) + ':', line.number);
    for (const std::string& kind : kinds) markup += cost_cell(line, kind);
    markup += fmt::format("<td><code>{}</code>{}</td></tr>\n", escape(line.text), remarks);
  }
  return markup + "</table>";
}

}  // namespace gpuexp::report
