#include "report/what_ifs.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/numbers.h"
#include "report/phrases.h"

namespace gpuexp::report {
namespace {

using results::Gain;
using results::WhatIf;

constexpr std::size_t max_ceilings_shown = 3;

bool is_refused(const Gain& gain) { return gain.doubt.starts_with("does not apply"); }

std::string place_of(const WhatIf& what_if) {
  return what_if.file.empty() ? "" : fmt::format("{}:{}", what_if.file, what_if.line);
}

// Returns text such as "It takes 12 µs without its global memory traffic, so that limits it". That
// is no limit if one line's cure gains clearly more.
std::string describe_limits(const results::WhatIfs& what_ifs, double margin, const Timer& timer) {
  double limiting_speedup = 1.25;
  for (const WhatIf& what_if : what_ifs.all) {
    const Gain gain = gain_of(what_if, margin, timer);
    if (what_if.kind == WhatIf::Kind::cure && !what_if.file.empty() && gain.exists())
      limiting_speedup = std::max(limiting_speedup, 0.8 * gain.contrast->speedup.value);
  }
  std::vector<std::string> times, limiters;
  for (const WhatIf& what_if : what_ifs.all) {
    const Gain gain = gain_of(what_if, margin, timer);
    if (what_if.kind != WhatIf::Kind::limit || !gain.contrast) continue;
    times.push_back(fmt::format("{} without {}", format_time(stats::median(what_if.row.samples_ns)),
                                what_if.supposing));
    if (gain.exists() && gain.contrast->speedup.value > limiting_speedup)
      limiters.push_back(what_if.supposing);
  }
  if (times.empty()) return {};
  const std::string conclusion = limiters.empty()                 ? "something else limits it"
                                 : limiters.size() < times.size() ? limiters[0] + " limits it"
                                 : times.size() == 1              ? "that limits it"
                                                                  : "both limit it";
  return fmt::format("It takes {}, so {}.", join(times, " and "), conclusion);
}

// Lists the what-ifs by name, with all block shapes as one.
class WhatIfList {
 public:
  void add(const WhatIf& what_if) {
    const bool is_block = what_if.change.starts_with("block ");
    (is_block ? blocks_ : others_).push_back(is_block ? what_if.change.substr(6) : what_if.name());
  }
  bool empty() const { return blocks_.empty() && others_.empty(); }

  std::string text() const {
    std::vector<std::string> all = others_;
    if (!blocks_.empty()) all.push_back("a block of " + join(blocks_, " or "));
    return join(all, ", ");
  }

 private:
  std::vector<std::string> blocks_, others_;
};

}  // namespace

std::string describe_gain(const WhatIf& what_if, const Gain& gain) {
  if (!gain.contrast) return is_refused(gain) ? "does not apply" : "cannot tell";
  if (gain.contrast->verdict == stats::Verdict::unclear) return describe(*gain.contrast);
  if (!gain.exists()) return "no gain";
  if (what_if.kind == WhatIf::Kind::ceiling)
    return fmt::format("{}x, a ceiling", format_number(gain.contrast->speedup.value));
  return replace_all(describe(*gain.contrast), " faster", "");
}

Notes notes_on_what_if(const WhatIf& what_if, const Gain& gain) {
  Notes found;
  const auto add = [&](std::string_view code, const std::string& text) {
    found.push_back({Note::Kind::waste, text, code});
  };
  if (!gain.contrast) {
    is_refused(gain) ? add("does_not_apply", gain.doubt)
                     : add("cannot_tell", "cannot tell: " + gain.doubt);
    return found;
  }
  if (what_if.kind == WhatIf::Kind::remedy) {
    if (gain.exists())
      add("to_paste",
          "its output agrees with the variant's; to apply it, paste: " + what_if.to_paste);
  } else {
    add("wrong_on_purpose",
        what_if.kind == WhatIf::Kind::cure
            ? "what if " + std::string(what_if.file.empty() ? "these were all cured: " : "") +
                  what_if.supposing + "; it may compute wrong results, and is not checked"
            : "a ceiling, and no cure: it leaves work out, and is not checked");
  }
  if (!gain.doubt.empty()) add("gain_may_be_larger", gain.doubt);
  for (const std::string& text : what_if.row.notes) add("remark", text);
  return found;
}

WhatIfSummary summarise(const results::WhatIfs& what_ifs, double margin, const Timer& timer) {
  WhatIfSummary summary{{.columns = {{"what if", Align::left}, {"gain", Align::left}}}};
  std::vector<std::pair<const WhatIf*, Gain>> gains;
  WhatIfList less_gain, no_gain, refused;
  std::map<std::string, WhatIfList> untold;  // by the reason
  for (const WhatIf& what_if : what_ifs.all) {
    Gain gain = gain_of(what_if, margin, timer);
    if (!gain.contrast) (is_refused(gain) ? refused : untold[gain.doubt]).add(what_if);
    if (!gain.contrast || what_if.kind == WhatIf::Kind::limit) continue;
    if (gain.exists()) {
      gains.emplace_back(&what_if, std::move(gain));
    } else if (gain.contrast->speedup.high > 1 + std::max(margin, 0.1)) {
      untold["the samples vary too much"].add(what_if);
    } else {
      no_gain.add(what_if);
    }
  }
  std::ranges::stable_sort(gains, {}, [](const auto& each) {
    return std::pair(each.first->kind == WhatIf::Kind::ceiling,
                     -each.second.contrast->speedup.value);
  });
  std::size_t ceilings = 0, block_shapes = 0;
  for (const auto& [what_if, gain] : gains) {
    if (what_if->kind == WhatIf::Kind::ceiling && ++ceilings > max_ceilings_shown) continue;
    if (what_if->change.starts_with("block ") && ++block_shapes > 1) {
      less_gain.add(*what_if);
      continue;
    }
    summary.has_wrong_results |= what_if->kind != WhatIf::Kind::remedy;
    const bool is_together = what_if->kind == WhatIf::Kind::cure && what_if->file.empty();
    Grid::Line& line = summary.gains.lines.emplace_back();
    line.cells = {{is_together ? what_if->change
                               : std::string(trim(place_of(*what_if) + "  " + what_if->supposing))},
                  {describe_gain(*what_if, gain),
                   what_if->kind == WhatIf::Kind::ceiling ? Style::plain : Style::good}};
    if (is_together) line.below.push_back({what_if->supposing, Style::dim});
    if (!what_if->to_paste.empty())
      line.below.push_back({what_if->to_paste, Style::plain, /*verbatim=*/true});
    if (!gain.doubt.empty()) line.below.push_back({gain.doubt, Style::dim});
    for (const std::string& text : what_if->row.notes) line.below.push_back({text, Style::dim});
  }
  const auto remark = [&](const std::string& text, Style style) {
    summary.remarks.push_back({text, style});
  };
  if (const std::string limits = describe_limits(what_ifs, margin, timer); !limits.empty())
    remark(limits, Style::plain);
  if (!less_gain.empty()) remark("a smaller gain from: " + less_gain.text(), Style::plain);
  if (!no_gain.empty()) remark("no gain from: " + no_gain.text(), Style::plain);
  if (!refused.empty()) remark("does not apply: " + refused.text(), Style::dim);
  for (const auto& [reason, names] : untold)
    remark(fmt::format("cannot tell for {}: {}", names.text(), reason), Style::dim);
  if (!what_ifs.obstacle.empty())
    remark("no line was tried, since " + what_ifs.obstacle, Style::warning);
  return summary;
}

}  // namespace gpuexp::report
