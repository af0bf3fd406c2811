#include <gtest/gtest.h>

#include "fixtures/runs.h"
#include "report/formats.h"
#include "results/outcome.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using namespace fixtures;
using results::WhatIf;

Results run_with_what_ifs() {
  const Row naive = timed("naive", 600e3);
  std::vector<WhatIf> all{
      {WhatIf::Kind::ceiling, "removed", "k.cu", 5, "its accesses were left out", "",
       timed("naive", 60e3)},
      {WhatIf::Kind::cure, "coalesced", "k.cu", 5, "its stores were coalesced", "",
       timed("naive", 100e3)},
      {WhatIf::Kind::cure, "no barrier", "k.cu", 6, "it had no barrier", "", timed("naive", 590e3)},
      {WhatIf::Kind::cure, "coalesced", "k.cu", 7, "", "",
       failed("naive", Status::skipped, "no stride")},
      {WhatIf::Kind::limit, "global memory traffic removed", "", 0, "its global memory traffic", "",
       timed("naive", 20e3)},
      {WhatIf::Kind::remedy, "--restrict", "", 0, "it were built with --restrict",
       "flags: [--restrict]", timed("naive", 300e3)}};
  for (WhatIf& what_if : all) {
    what_if.variant_ns = what_if.control_ns = naive.samples_ns;
    what_if.row.checked = what_if.kind == WhatIf::Kind::remedy;
  }
  Point only = point({naive, timed("tiled", 400e3)});
  only.what_ifs = {{"naive", "", {{"k.cu", 5, "y[j] = v;"}}, all}};
  return run({only});
}

TEST(WhatIfs, AreListedByGainWithTheCeilingsLast) {
  Terminal out;
  print_results(out, run_with_what_ifs());
  const std::string text = std::move(out).text();
  std::size_t at = 0;
  for (const char* part :
       {"k.cu:5  its stores were coalesced", "6.00x", "2.00x", "flags: [--restrict]",
        "10.0x, a ceiling",
        "It takes 20.0 µs without its global memory traffic, so that limits it.",
        "no gain from: k.cu:6 no barrier", "cannot tell for k.cu:7 coalesced: no stride"}) {
    at = text.find(part, at);
    ASSERT_NE(at, text.npos) << part << '\n' << text;
  }
}

TEST(WhatIfs, NameNoLimitThatACureOutdoesOrThatSlowsTheKernel) {
  for (const auto& [ns, words] : {std::pair(400e3, "so something else limits it."),
                                  std::pair(900e3, "with less to do it takes longer")}) {
    Results results = run_with_what_ifs();
    results.points[0].what_ifs[0].all[4].row = timed("naive", ns);
    Terminal out({.width = 200});
    print_results(out, results);
    const std::string text = std::move(out).text();
    EXPECT_TRUE(contains(text, words) && !contains(text, "that limits it")) << text;
  }
}

TEST(WhatIfs, AreNeverBestAndNeverFailARun) {
  const Results results = run_with_what_ifs();
  EXPECT_TRUE(results::failures(results, /*strict=*/true, {}).empty());
  const std::string text = report::csv(results, {});
  const auto lines = split(trim(text), '\n');
  ASSERT_EQ(lines.size(), 9);
  EXPECT_TRUE(lines.back().ends_with(",--restrict")) << lines.back();
  const auto names = split(lines[0], ',');
  const auto best = std::ranges::find(names, "best") - names.begin();
  for (const std::string_view line : lines)
    EXPECT_EQ(split(line, ',')[best] == "1", line.starts_with("sum,tiled")) << line;
}

}  // namespace
}  // namespace gpuexp::report
