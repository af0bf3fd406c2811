#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "fixtures/runs.h"
#include "results/comparison.h"
#include "results/findings.h"
#include "results/outcome.h"
#include "support/text.h"

namespace gpuexp::results {
namespace {

using namespace fixtures;
using stats::Verdict;
using Times = std::vector<double>;
using Flags = std::vector<bool>;

Timer timer() { return {"globaltimer", 32}; }
Judgement judged(const Point& point) { return judge(point, h100(), timer()); }

Flags best_of(const Point& point) {
  Flags best;
  for (const RowJudgement& row : judged(point).rows) best.push_back(row.best);
  return best;
}

// Samples the recorded kernel against itself by the real rule, in consecutive stretches, with the
// second copy made slower by a share, and counts the verdicts.
std::map<Verdict, int> replay(const std::string& name, double slowdown) {
  std::map<std::string, std::array<Times, 4>> sizes;
  std::ifstream file("tests/fixtures/h100-" + name + ".csv");
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    const auto fields = split(line, ',');
    auto& columns = sizes[std::string(fields[0])];
    for (int c = 0; c < 4; ++c) columns[c].push_back(std::stod(std::string(fields[c + 2])));
  }
  std::map<Verdict, int> verdicts;
  for (const auto& [size, columns] : sizes) {
    const auto& [direct, again, staged, empty] = columns;
    const double empty_ns = stats::median(empty);
    const double time_ns = stats::median(direct) - empty_ns;
    // 5% of the smallest is barely over the margin of two ticks, so it gets those as well.
    const double added_ns = slowdown * time_ns + (slowdown > 0 && time_ns < 2000 ? 64 : 0);
    for (std::size_t next = 0; next + stats::looks.back() <= direct.size();) {
      Point pair = point({timed("a", 0, 0, 0), timed("b", 0, 0, 0)});
      for (const std::size_t look : stats::looks) {
        for (; pair.rows[0].samples_ns.size() < look; ++next) {
          pair.rows[0].samples_ns.push_back(direct[next] - empty_ns);
          pair.rows[1].samples_ns.push_back(again[next] - empty_ns + added_ns);
        }
        if (rows_to_sample(pair, timer()) == Flags{false, false}) break;
      }
      ++verdicts[judged(pair).rows[1].contrast->verdict];
    }
  }
  return verdicts;
}

TEST(RecordedH100, AKernelIsAlwaysTheSameAsItself) {
  EXPECT_EQ(replay("quiet", 0), (std::map<Verdict, int>{{Verdict::same, 156}}));
  EXPECT_EQ(replay("busy", 0), (std::map<Verdict, int>{{Verdict::same, 134}}));
}

TEST(RecordedH100, FivePercentIsAlwaysFound) {
  for (const char* name : {"quiet", "busy"}) {
    std::map<Verdict, int> verdicts = replay(name, 0.05);
    EXPECT_GT(verdicts[Verdict::slower], 100);
    EXPECT_EQ(verdicts.size(), 1U) << name;
  }
}

TEST(Judge, MarksAllThatAreTiedWithTheBestButNoUncheckedRow) {
  Point p = point({timed("a", 2e4), timed("b", 1e4), timed("c", 1.005e4), timed("copy", 5e3),
                   failed("bad", Status::wrong)});
  p.rows[3].checked = false;
  EXPECT_EQ(best_of(p), (Flags{false, true, true, false, false}));
  EXPECT_EQ(judged(p).rows[3].contrast->speedup.value, 4);
}

TEST(Judge, AFewSamplesDoNotTieEverythingWithTheBest) {
  Point p = point({timed("far", 6e4), timed("fastest", 1e4), timed("near", 1e4)});
  p.rows[0].samples_ns = {6e4, 6.1e4, 5.9e4};
  p.rows[1].samples_ns = {1e4, 1.2e4, 0.9e4};
  p.rows[2].samples_ns = {1.3e4, 1.1e4, 1.4e4};
  EXPECT_EQ(best_of(p), (Flags{false, true, true}));
}

TEST(Judge, DriftDoesNotCrownARowThatLeftEarly) {
  Point p = point({timed("left", 1.1e4), timed("stayed", 1e4)});
  p.rows[1].samples_ns.resize(256, 1.2e4);
  EXPECT_EQ(best_of(p), (Flags{false, true}));
}

TEST(Judge, GivesNoVerdictWithoutAMeasuredBaseline) {
  const Judgement judgement = judged(point({failed("a", Status::crashed), timed("b", 1e4)}));
  EXPECT_FALSE(judgement.rows[0].is_baseline);
  EXPECT_FALSE(judgement.rows[1].contrast);
}

TEST(Judge, GivesOnlyTimesOnTheCpu) {
  Point p = point({timed("a", 2e4), timed("b", 1e3)}, {}, {{.variant = "b", .than = "a"}});
  p.rows[1].work.bytes = 1e9;
  const Judgement judgement = judge(p, {}, timer());
  const RowJudgement& row = judgement.rows[1];
  EXPECT_EQ(row.time_ns->median.value, 1e3);
  EXPECT_FALSE(row.contrast || row.best || row.rates.bytes_per_s || row.doubts.at_launch_floor);
  EXPECT_EQ(judgement.claims[0].outcome, ClaimOutcome::unmeasured);
}

TEST(Judge, TakesAFamilyAsItsFirstForBaselineAndItsFastestInAClaim) {
  Point p = point({member("t", 8, 4e4), member("t", 16, 1e4), timed("plain", 2e4)}, {},
                  {{.variant = "t", .than = "plain"}});
  p.baseline = "t";
  EXPECT_EQ(judged(p).rows[2].baseline, 0U);
  EXPECT_EQ(judged(p).claims[0].variant, 1U);
  EXPECT_EQ(judged(p).claims[0].outcome, ClaimOutcome::holds);
}

TEST(Judge, GivesAShareOfThePeakOnlyForDataWellPastTheL2) {
  Point p = point({timed("large", 1e6), timed("small", 1e4)});
  p.rows[0].work.bytes = 1.676e9;
  p.rows[1].work.bytes = 5e7;
  const Judgement judgement = judged(p);
  EXPECT_DOUBLE_EQ(*judgement.rows[0].rates.share_of_peak, 0.5);
  EXPECT_FALSE(judgement.rows[0].doubts.above_peak);
  EXPECT_FALSE(judgement.rows[1].rates.share_of_peak);
  EXPECT_TRUE(judgement.rows[1].doubts.above_peak);
}

TEST(Claims, AreJudgedOnTheInterval) {
  using enum Relation;
  using enum ClaimOutcome;
  struct Case {
    Relation is;
    std::optional<double> by;
    double time_ns;  // against 1e5, and within 4%
    ClaimOutcome outcome;
  };
  for (const auto& [is, by, time_ns, outcome] : std::vector<Case>{{faster, {}, 5e4, holds},
                                                                  {faster, {}, 2e5, fails},
                                                                  {faster, {}, 1e5, unsettled},
                                                                  {faster, {}, 1.045e5, fails},
                                                                  {slower, {}, 1.045e5, unsettled},
                                                                  {slower, {}, 2e5, holds},
                                                                  {same, {}, 2e5, fails},
                                                                  {faster, 1.9, 5e4, holds},
                                                                  {faster, 2, 5e4, unsettled},
                                                                  {faster, 2.1, 5e4, fails},
                                                                  {slower, 1.9, 2e5, holds},
                                                                  {slower, 2, 2e5, unsettled},
                                                                  {slower, 2.1, 2e5, fails},
                                                                  {same, 2.1, 2e5, holds},
                                                                  {same, 2, 5e4, unsettled},
                                                                  {same, 1.9, 5e4, fails},
                                                                  {same, 1.9, 2e5, fails}}) {
    const Point p = point({timed("a", 1e5), timed("b", time_ns, 0.04)}, {},
                          {{.variant = "b", .is = is, .than = "a", .by = by}});
    EXPECT_EQ(judged(p).claims[0].outcome, outcome) << time_ns << " by " << by.value_or(0);
  }
}

// A point for each of these rows, with the claim that it is faster than 10 µs.
Results claiming(const std::vector<Row>& rows) {
  std::vector<Point> points;
  points.reserve(rows.size());
  for (const Row& row : rows) {
    points.push_back(
        point({timed("a", 1e4), row}, {}, {{.says = "B wins.", .variant = "b", .than = "a"}}));
  }
  return run(points);
}

TEST(Claims, ResultFollowsFromEveryPoint) {
  const Row fast = timed("b", 5e3);
  const Row tied = timed("b", 1e4);
  const Row noisy = timed("b", 1e4, 0.1);
  const Row skipped = failed("b", Status::skipped);
  Results incomplete = claiming({fast, fast});
  incomplete.points.pop_back();
  for (const auto& [results, word] : {std::pair{claiming({fast, fast}), "confirmed"},
                                      {claiming({tied, tied}), "refuted"},
                                      {claiming({fast, noisy, tied}), "mixed"},
                                      {claiming({fast, noisy}), "unclear"},
                                      {claiming({fast, skipped}), "unclear"},
                                      {incomplete, "unclear"},
                                      {claiming({skipped}), "untested"},
                                      {on_cpu(claiming({fast})), "untested"}}) {
    EXPECT_EQ(name_of(findings_of(results)[0].claims[0].result), word);
    EXPECT_EQ(failures(results, true).empty(), word == std::string("confirmed"));
  }
}

TEST(Sampling, KeepsAFewRowsTogetherUntilAllAreSettled) {
  EXPECT_EQ(rows_to_sample(point({timed("a", 1e4), timed("b", 2e4)}), timer()),
            (Flags{false, false}));
  const Point p =
      point({timed("a", 1e4), timed("b", 2e4), timed("c", 3e4, 0.1), failed("d", Status::wrong)});
  EXPECT_EQ(rows_to_sample(p, timer()), (Flags{true, true, true, false}));
}

TEST(Sampling, DropsTheSettledOfManyButKeepsWhatOthersAreComparedWith) {
  Point p = point({timed("base", 1e5), timed("near_base", 1.01e5, 0.005), timed("best", 1e4),
                   timed("far", 3e5), timed("claimed", 4e5, 0.005), timed("than", 2e5)});
  EXPECT_EQ(rows_to_sample(p, timer()), (Flags{true, true, false, false, false, false}));
  p.claims = {{.variant = "claimed", .is = Relation::slower, .than = "than", .by = 2}};
  EXPECT_EQ(rows_to_sample(p, timer()), (Flags{true, true, false, false, true, true}));
  p.claims = {};
  p.rows[1] = timed("near_best", 1.01e4, 0.005);
  EXPECT_EQ(rows_to_sample(p, timer()), (Flags{false, true, true, false, false, false}));
  p.rows[2].samples_ns.resize(32, 1e4);  // the others have left
  EXPECT_EQ(rows_to_sample(p, timer()), Flags(6, false));
}

TEST(Judging, IdenticalCodeIsTheSameWhateverItsSamples) {
  const CodeFacts code{.hash = "a1"};
  Point p = point({with_code(timed("a", 1e4), code), with_code(timed("b", 1.1e4), code),
                   with_code(timed("c", 1.1e4), code, {.grid = {2, 1, 1}}),
                   with_code(timed("d", 1.1e4), {.shared_bytes = 4, .hash = "a1"})});
  EXPECT_EQ(judged(p).rows[1].contrast->verdict, Verdict::same);
  EXPECT_EQ(best_of(p), (Flags{true, true, false, false}));
  p.by_samples = true;
  EXPECT_EQ(judged(p).rows[1].contrast->verdict, Verdict::slower);
  p.by_samples = false;
  p.rows[1].cache = Cache::warm;
  EXPECT_EQ(judged(p).rows[1].contrast->verdict, Verdict::slower);
}

TEST(Judging, ADoubtfulCheckWinsNothingAndSettlesNoClaim) {
  Point p = point({timed("a", 2e4), timed("b", 1e4)}, {}, {{.variant = "b", .than = "a"}});
  p.rows[1].weak = "why";
  EXPECT_EQ(best_of(p), (Flags{true, false}));
  EXPECT_EQ(judged(p).claims[0].outcome, ClaimOutcome::unchecked);
  p.rows[1].weak.clear();
  p.rows[1].checked = false;
  EXPECT_EQ(judged(p).claims[0].outcome, ClaimOutcome::holds);  // as under `check: skip`
  p.rows[1].needs_check = true;
  EXPECT_EQ(judged(p).claims[0].outcome, ClaimOutcome::unchecked);
}

TEST(Judging, ATimeSlicedRowGetsNoVerdictAndGivesNone) {
  Point p = point({timed("a", 2e4), timed("b", 1e4), timed("c", 9e6)}, {},
                  {{.variant = "c", .is = Relation::slower, .than = "a"}});
  p.rows[2].time_sliced_by = "another process";
  EXPECT_EQ(judged(p).rows[1].contrast->verdict, Verdict::faster);
  EXPECT_FALSE(judged(p).rows[2].contrast);
  EXPECT_EQ(judged(p).claims[0].outcome, ClaimOutcome::unmeasured);
  p.baseline = "c";
  EXPECT_FALSE(judged(p).rows[1].contrast);
  EXPECT_EQ(best_of(p), (Flags{false, true, false}));
}

TEST(Comparing, DriftOfUnchangedCodeMakesAsSmallAChangeUnclear) {
  const auto run_of = [](double unchanged_ns, double edited_ns, double long_ns, const char* edit) {
    return run({point({with_code(timed("unchanged", unchanged_ns), {.hash = "kept"}),
                       with_code(timed("edited", edited_ns), {.hash = edit}),
                       with_code(timed("long", long_ns), {.hash = edit})})});
  };
  const Results before = run_of(2000, 2000, 1e5, "old");
  const Results after = run_of(2300, 2250, 1.05e5, "new");
  const std::vector<Match> rows = compare(before, after).experiments.at(0);
  EXPECT_EQ(rows[0].contrast->verdict, Verdict::unclear);  // neither run has a hash of its inputs
  EXPECT_EQ(rows[1].contrast->verdict, Verdict::unclear);
  EXPECT_NEAR(rows[1].contrast->margin, 0.16, 1e-6);
  EXPECT_EQ(rows[2].contrast->verdict, Verdict::slower);
}

TEST(Judging, ACoarseClockGivesNoExactTimeAndNoWideSame) {
  const Judgement judgement =
      judge(point({timed("a", 4096), timed("b", 4096)}), h100(), {"events", 1024});
  EXPECT_EQ(judgement.rows[0].time_ns->median.max_deviation(), 512);
  EXPECT_EQ(judgement.rows[1].contrast->verdict, Verdict::unclear);
  EXPECT_LT(judgement.rows[1].contrast->speedup.low, 0.9);
}

TEST(Gate, AsksOnlyWhetherItIsSlowerAndSamplesOnWhileThatIsOpen) {
  const auto against_revision = [](double time_ns, double spread) {
    Point p = point({timed("a@old", 1e5, 0, 256), timed("a", time_ns, spread, 256)});
    p.rows[0].role = Role::revision;
    p.rows[1].baseline = "a@old";
    return p;
  };
  const auto gate = [](const Point& p) {
    Results results = run({p});
    results.header.revision = "old";
    return failures(results, true);
  };
  const Point same_or_faster = against_revision(0.98e5, 0.02);
  EXPECT_EQ(judged(same_or_faster).rows[1].contrast->verdict, Verdict::unclear);
  EXPECT_TRUE(gate(same_or_faster).empty());
  EXPECT_EQ(rows_to_sample(same_or_faster, timer()), (Flags{false, false}));
  const Point same_or_slower = against_revision(1.01e5, 0.02);
  EXPECT_EQ(gate(same_or_slower).size(), 1);
  EXPECT_EQ(rows_to_sample(same_or_slower, timer()), (Flags{true, true}));
}

std::string reasons(const Results& results, bool strict = false, Scope scope = Scope::plan) {
  return join(failures(results, strict, scope), "\n");
}

TEST(Outcome, FailsOnEveryStatusButOkAndSkipped) {
  EXPECT_EQ(reasons(run({point({timed("a", 1e4), failed("b", Status::skipped)})})), "");
  for (const Status status :
       {Status::wrong, Status::crashed, Status::timeout, Status::compile_error}) {
    EXPECT_HAS(reasons(run({point({timed("a", 1e4), failed("b", status)})})), "sum/b");
  }
}

TEST(Outcome, FailsIfNothingRanOrOnAGpuNothingOfOneExperiment) {
  Results results = run({point({failed("a", Status::skipped)}), point({timed("a", 1e4)})});
  results.points[1].experiment = "other";
  EXPECT_HAS(reasons(results), "nothing of sum ran");
  EXPECT_EQ(reasons(on_cpu(results)), "");
  EXPECT_HAS(reasons(on_cpu(run({results.points[0]}))), "nothing ran");
}

TEST(Outcome, AShardAnswersOnlyForItsOwnPoints) {
  Results results = claiming({timed("b", 5e3)});
  results.header.plan_points = 3;
  results.header.shard = {0, 4};
  EXPECT_EQ(reasons(results, true, Scope::shard), "");
  EXPECT_HAS(reasons(results), "1 of 3 points; shards 1, 2 of 4 are missing");
  results.points.clear();
  EXPECT_HAS(reasons(results, false, Scope::shard), "0 of 1 points");
  results.header.shard = {3, 4};
  EXPECT_EQ(reasons(results, true, Scope::shard), "");
}

TEST(Outcome, StrictAgainstARevisionFailsOnSlowerUnclearOrMissing) {
  const auto against = [](Row now, Row then) {
    now.baseline = then.name;
    then.role = Role::revision;
    Results results = run({point({now, then})});
    results.header.revision = "HEAD";
    return results;
  };
  const Row old = timed("a@HEAD", 1e4);
  EXPECT_EQ(reasons(against(timed("a", 1e4), old), true), "");
  EXPECT_EQ(reasons(against(timed("a", 5e3), old), true), "");
  EXPECT_EQ(reasons(against(timed("a", 2e4), old)), "");
  EXPECT_EQ(best_of(against(timed("a", 2e4), old).points[0]), (Flags{true, false}));
  EXPECT_HAS(reasons(against(timed("a", 2e4), old), true), "slower");
  EXPECT_HAS(reasons(against(timed("a", 1e4, 0.1), old), true), "unclear");
  EXPECT_HAS(reasons(against(timed("a", 1e4), failed("a@HEAD", Status::skipped)), true),
             "no verdict");
}

}  // namespace
}  // namespace gpuexp::results
