#include "report/waste.h"

#include <gtest/gtest.h>

#include "fixtures/runs.h"
#include "report/formats.h"

namespace gpuexp::report {
namespace {

namespace costs = results::costs;

results::SourceLine costing(int number, const char* kind, results::Cost cost) {
  return {"k.cu", number, "a[i] < b", {{kind, cost}}};
}

results::Results inspected(results::Inspection inspection) {
  results::Row row = fixtures::timed("mine", 1e4);
  row.inspection = std::move(inspection);
  return fixtures::run({fixtures::point({row})});
}

TEST(Waste, TheWorstLineComesFirstAndThriftyOrTriflingOnesNever) {
  const results::Inspection inspection{.lines = {costing(1, costs::global_loads, {100, 400, 400}),
                                                 costing(2, costs::global_loads, {100, 500, 400}),
                                                 costing(3, costs::shared_loads, {100, 800, 100}),
                                                 costing(4, costs::global_stores, {1, 32, 4})}};
  const std::vector<Waste> wastes = wastes_in(inspection);
  ASSERT_EQ(wastes.size(), 2U);
  EXPECT_EQ(wastes[0].line->number, 3);
  EXPECT_HAS(wastes[0].what, "8 wavefronts, where 1 would do");
  EXPECT_EQ(wastes[1].line->number, 2);
  EXPECT_HAS(wastes[1].what, "multiple of 32 bytes");
}

TEST(Waste, IsInTheCsvAndBesideTheSourceWhichStaysText) {
  const auto results =
      inspected({.lines = {costing(7, costs::global_stores, {10, 320, 40})}, .seeds = 2});
  EXPECT_HAS(csv(results, CsvStyle::comma), "k.cu:7: stores touch 32 sectors a warp, where 4");
  EXPECT_HAS(html(results), "32 / 4</td><td><code>a[i] &#60; b</code>");
}

TEST(Waste, ARowWithAGapIsNotCalledClean) {
  EXPECT_HAS(csv(inspected({.seeds = 2}), CsvStyle::comma), "no race");
  const std::string text = csv(inspected({.gaps = {"its textures"}, .seeds = 2}), CsvStyle::comma);
  EXPECT_HAS(text, "not inspected: its textures");
  EXPECT_LACKS(text, "no race");
}

}  // namespace
}  // namespace gpuexp::report
