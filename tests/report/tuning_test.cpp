#include "report/tuning.h"

#include <gtest/gtest.h>

#include "fixtures/runs.h"
#include "report/formats.h"
#include "results/outcome.h"

namespace gpuexp::report {
namespace {

using namespace fixtures;

// tile = 8 wins the final comparison, though tile = 2 was luckier in screening.
Results tuned() {
  Point final = point({timed("plain", 9e4), member("t", 4, 1.2e4), member("t", 8, 1e4)});
  final.screening = {.families = {{"t", 5000}},
                     .rows = {member("t", 2, 0.99e4), member("t", 1, 5e5), member("t", 16, 1)},
                     .has_final = true};
  for (Row& row : final.screening->rows) row.screening.emplace();
  final.screening->rows[1].samples_ns.resize(1);
  final.screening->rows[1].screening = {.dropped = true};
  final.screening->rows[2].status = Status::crashed;
  return run({final});
}

std::string table(const Results& results) {
  Terminal out;
  print_results(out, results);
  return std::move(out).text();
}

TEST(Tuning, OnlyTheFinalNamesTheWinner) {
  const std::string text = table(tuned());
  for (const char* part : {"t: 5 of 5000 members were tried (0.1%); 1 crashed", "params: {tile: 8}",
                           "no room for 1 more member", "50.0x"})
    EXPECT_HAS(text, part);
  EXPECT_LACKS(text, "t.tile=2 ");
  EXPECT_HAS(html(tuned()), "params: {tile: 8}");
  EXPECT_EQ(results::failures(tuned(), false), std::vector<std::string>{"crashed: sum/t.tile=16"});
}

TEST(Tuning, TheCsvHasEveryMemberWithNoVerdictThatItsRoundsDoNotGive) {
  const std::string text = csv(tuned(), CsvStyle::comma);
  EXPECT_HAS(text, ",16,faster,9.09090909,");
  EXPECT_HAS(text, ",1,unclear,0.18,,,5,0,");
  EXPECT_HAS(text, "screening dropped it as too slow after 1 round");
}

TEST(Tuning, TwoRunsAreComparedByTheBestOfEachFinal) {
  const Results before = tuned();
  Results after = tuned();
  after.points[0].rows = {timed("plain", 9e4), member("t", 32, 1e4), member("t", 64, 3e4)};
  EXPECT_TRUE(results::compare(before, after).strict_failures.empty());
  after.points[0].rows[1] = member("t", 32, 1.1e4);
  EXPECT_EQ(results::compare(before, after).strict_failures,
            std::vector<std::string>{"--strict: slower: sum/t.tile=32"});
}

}  // namespace
}  // namespace gpuexp::report
