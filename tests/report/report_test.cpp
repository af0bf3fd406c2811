#include <gtest/gtest.h>

#include "core_types/counters.h"
#include "fixtures/runs.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using namespace fixtures;

// Every table must fit a terminal.
std::string fitting(const std::string& text) {
  for (const std::string_view line : split(text, '\n'))
    EXPECT_LE(display_width(line), 100U) << line;
  return text;
}

std::string table(const Results& results, bool colour) {
  Terminal out({colour});
  print_results(out, results);
  return std::move(out).text();
}

struct Comparison {
  std::string table;
  std::vector<std::string> strict_failures;
};

Comparison compare(const Results& old_run, const Results& new_run, bool colour) {
  const results::Comparison comparison = results::compare(old_run, new_run);
  Terminal out({colour});
  print_comparison(out, comparison);
  return {std::move(out).text(), comparison.strict_failures};
}

std::string shown(const Results& results) { return fitting(table(results, false)); }

// Collapses line breaks and runs of spaces to one space.
std::string flowing(const std::string& text) {
  std::string flat;
  for (const char c : replace_all(text, "\n", " ")) {
    if (c != ' ' || !flat.ends_with(' ')) flat += c;
  }
  return flat;
}

Results block_sum() {
  Point p =
      point({timed("every_thread", 762e3, 0.001), timed("thread_zero", 763e3, 0.001),
             timed("shuffle", 59.7e3, 0.002), failed("racy", Status::wrong, "out[3] is 1, not 2")},
            {{"n", std::int64_t{1} << 24}},
            {{.says = "One writer is faster.", .variant = "thread_zero", .than = "every_thread"}});
  for (Row& row : p.rows) row.work.bytes = 1 << 26;
  return run({p});
}

// `b` overtakes `a` at n = 4, for floats only.
Results crossing() {
  std::vector<Point> points;
  for (const std::string type : {"int", "float"}) {
    for (const std::int64_t n : {1, 2, 4, 8, 16}) {
      const double time_ns = type == "float" ? 3e4 / static_cast<double>(n) : 2e4;
      points.push_back(
          point({timed("a", 1e4), with_code(timed("b", time_ns), {})},
                {{"T", type}, {"n", n}, {"bytes", 4 * n}, {"block", std::int64_t{256}}},
                {{.says = "B wins.", .variant = "b", .than = "a"}}));
      points.back().rows[0] = with_code(points.back().rows[0], {.spill_bytes = 8});
    }
  }
  return run(points);
}

Results three_sizes() {
  std::vector<Point> points;
  for (const std::int64_t n : {1, 2, 3}) {
    const double b_ns = std::array{2e4, 2.5e3, 2.5e3}.at(n - 1);
    points.push_back(point({timed("a", 1e4), timed("b", b_ns),
                            n == 3 ? failed("cheat", Status::wrong) : timed("cheat", 1e3),
                            n == 3 ? failed("small", Status::skipped) : timed("small", 1e3)},
                           {{"n", n}}));
  }
  points[0].rows[3].weak = "a copy passes";
  return run(points);
}

TEST(Sweeps, EndWithTheMeanSpeedupOfEachVariantThatNeverFailed) {
  const std::string text = flowing(shown(three_sizes()));
  const std::string means = text.substr(text.find("Speed-ups over a across the sweep:"));
  EXPECT_TRUE(contains(means, "b 2.00x (")) << means;
  EXPECT_TRUE(contains(means, ") 0.500x at n = 1 small 2 of 3 10.0x (")) << means;
  EXPECT_TRUE(contains(means, "weakly checked")) << means;
  EXPECT_FALSE(contains(means, "cheat")) << means;
  EXPECT_FALSE(contains(shown(on_cpu(three_sizes())), "Speed-ups"));
  EXPECT_FALSE(contains(shown(block_sum()), "Speed-ups"));
}

TEST(Against, FoldsTheVariantsWhoseCodeIsUnchanged) {
  std::vector<Row> rows;
  for (const std::string name : {"fastest", "a", "b", "c", "weak", "edited"}) {
    const double time_ns = name == "fastest" ? 1e4 : 5e4;
    Row twin = with_code(timed(name + "@HEAD", time_ns), {.hash = name});
    twin.role = Role::revision;
    Row row = with_code(timed(name, time_ns), {.hash = name == "edited" ? "new" : name});
    row.baseline = twin.name;
    if (name == "weak") row.weak = "a copy passes";
    rows.insert(rows.end(), {twin, row});
  }
  const std::string text = shown(run({point(rows)}));
  EXPECT_TRUE(contains(text, "Identical machine code at both revisions: a, b and c.")) << text;
  EXPECT_FALSE(contains(text, "b@HEAD")) << text;
  for (const char* kept : {"fastest@HEAD", "weak@HEAD", "edited@HEAD"})
    EXPECT_TRUE(contains(text, kept)) << text;
}

TEST(Verdicts, ShowBothEndsOfANarrowIntervalThatIsUnclear) {
  EXPECT_EQ(describe({.speedup = {1.01, 1.008, 1.012}}), "unclear (1.008x to 1.012x as fast)");
}

TEST(Numbers, HaveThreeDigitsAcrossEveryBoundary) {
  EXPECT_EQ(format_time(-32), "0.00 µs");
  EXPECT_EQ(format_time(800), "0.80 µs");
  EXPECT_EQ(format_time(9996), "10.0 µs");
  EXPECT_EQ(format_time(999600), "1.00 ms");
  EXPECT_EQ(format_time(2.5e9), "2.50 s");
  EXPECT_EQ(format_number(1124.4), "1124");
  EXPECT_EQ(format_count(31), "31");
  EXPECT_EQ(format_count(999900), "1.00 M");
  EXPECT_EQ(format_percent(0.0426), "4.3%");
}

TEST(Table, GivesTheAnswerWithNoArithmetic) {
  EXPECT_EQ(shown(block_sum()), R"(sum: Which is faster?
NVIDIA H100 80GB HBM3, cold L2, n = 2^24

  shuffle is the fastest checked variant, 12.8x faster than every_thread.

  variant          time  ±99%  GB/s  against every_thread
  every_thread   762 µs  0.1%  88.1  baseline
  thread_zero    763 µs  0.1%  88.0  same (within 1%)
  shuffle       59.7 µs  0.2%  1124  12.8x faster (12.8 to 12.8)  best
  racy            wrong
      out[3] is 1, not 2

  refuted    One writer is faster. (same, within 1%)
)");
}

TEST(Table, SaysThatCpuTimesTellNothing) {
  const std::string text = shown(on_cpu(block_sum()));
  EXPECT_HAS(text, "CPU times, which tell nothing of a GPU");
  EXPECT_HAS(text, "untested");
  for (const char* word : {"x faster", "same", "best", "GB/s", "H100", "L2"})
    EXPECT_LACKS(text, word);
}

TEST(Table, ShowsASweepOnceWithWhereTheWinnerChanges) {
  EXPECT_EQ(shown(crossing()), R"(sum: Which is faster?
NVIDIA H100 80GB HBM3, cold L2, block = 256

  At T = int, a wins throughout.
  At T = float, the winner is a at n = 1 to 2; b at n = 4 to 16.

      T   n  bytes  a         b
    int   1      4  10.0 µs*  20.0 µs  2.00x slower
    int   2      8  10.0 µs*  20.0 µs  2.00x slower
    int   4     16  10.0 µs*  20.0 µs  2.00x slower
    int   8     32  10.0 µs*  20.0 µs  2.00x slower
    int  16     64  10.0 µs*  20.0 µs  2.00x slower
  float   1      4  10.0 µs*  30.0 µs  3.00x slower
  float   2      8  10.0 µs*  15.0 µs  1.50x slower
  float   4     16  10.0 µs   7.50 µs* 1.33x faster
  float   8     32  10.0 µs   3.75 µs* 2.67x faster
  float  16     64  10.0 µs   1.88 µs* 5.33x faster
  * the best, or tied with it. Verdicts are against a.

  At T = float, n = 16, b is 5.33x faster (5.33 to 5.33):
      0 bytes of register spills, against 8

  Speed-ups over a across the sweep:
  variant  geometric mean           worst
  b        0.816x (0.816 to 0.816)  0.333x at T = float, n = 1

  mixed      B wins.
             holds at T = float, n = 4 to 16; fails at (T = int) and (T = float, n = 1 and 2)
)");
}

TEST(Table, SaysWhereAWinBecomesATie) {
  EXPECT_HAS(shown(run({point({timed("a", 1e4), timed("b", 2e4)}, {{"n", 1.5}}),
                        point({timed("a", 1e4), timed("b", 1e4)}, {{"n", 2.5}})})),
             "a wins or ties throughout; its lead ends between n = 1.5 and 2.5.");
}

TEST(Table, NamesNoWinnerOrTieFromTooFewSamples) {
  Results results = crossing();
  for (auto& point : results.points) {
    for (auto& row : point.rows) row.samples_ns.resize(5);
  }
  EXPECT_EQ(shown(results).find("throughout"), std::string::npos);
  EXPECT_EQ(shown(results).find("winner"), std::string::npos);
}

TEST(Table, GivesEachNoteOfASweepOnceWithItsPlaces) {
  Results results = crossing();
  for (const int p : {3, 4, 8, 9})
    results.points[p].rows[1] = failed("b", Status::skipped, "too large");
  for (Point& each : results.points) each.rows[0].checked = false;
  EXPECT_HAS(flowing(shown(results)),
             "b, skipped at n = 8 and 16: too large a at every point: unchecked");
}

Point tuning(std::int64_t n) {
  std::vector<Row> rows{timed("plain", 5e4)};
  for (std::int64_t tile = 0; tile < 500; ++tile) {
    rows.push_back(member("tiled", tile, 1e4 + 80 * static_cast<double>(std::abs(tile - n))));
    if (tile % 50 == 7) rows.back().status = Status::skipped;
  }
  return point(rows, {{"n", n}});
}

TEST(Table, RanksFiveHundredVariantsOnOneScreen) {
  const std::string text = shown(run({tuning(300)}));
  EXPECT_LT(split(text, '\n').size(), 40U) << text;
  EXPECT_HAS(flowing(text), "plain tiled.tile=300 10.0 µs 0.0% 5.00x faster (5.00 to 5.00) best");
  EXPECT_HAS(flowing(text), "tiled.tile=301 10.1 µs 0.0% 4.96x faster (4.96 to 4.96) best");
  EXPECT_HAS(flowing(text), "(4.92 to 4.92) tiled.tile=302");
  EXPECT_HAS(flowing(text), "plain 50.0 µs 0.0% baseline");
  EXPECT_HAS(text, "485 of 501 variants are not listed (478 ok and 7 skipped)");
  const std::string swept = shown(run({tuning(100), tuning(300)}));
  EXPECT_LT(split(swept, '\n').size(), 60U) << swept;
  EXPECT_HAS(flowing(swept), "100 tile=100 300 tile=300");
}

TEST(Table, FitsLongNamesManyColumnsAndManyParameters) {
  Results results = crossing();
  for (Point& each : results.points) {
    each.params[0].first = std::string(70, 'T');
    each.rows[1].name = std::string(150, 'x');
    each.rows[1].work = {1e9, 1e9, 1e9};
    each.rows[1].shows = {{"cycles per hop", 31.5}};
    for (const char* name : metric::defaults) each.rows[1].counters.emplace_back(name, 8448000);
  }
  for (const std::string& text : {shown(results), shown(run({results.points[0]}))}) {
    for (const char* part : {"2.00x slower", "31.5", "store conflicts", "8.45 M", "GFLOP/s"}) {
      EXPECT_HAS(text, part);
    }
  }
  fitting(compare(results, results, false).table);
}

TEST(Table, TakesEmptyNames) {
  const Results results =
      run({point({timed("", 1e4)}, {{"n", 1.0}}), point({timed("", 1e4)}, {{"n", 2.0}})});
  EXPECT_HAS(shown(results), "10.0 µs");
  EXPECT_HAS(compare(results, results, false).table, "same");
}

TEST(Table, NamesWhatIsMissing) {
  Results results = block_sum();
  results.header.plan_points = 4;
  results.header.shard = {0, 2};
  EXPECT_HAS(shown(results), "1 of 4 points; shard 1 of 2 is missing; shard 0 of 2 is incomplete");
}

TEST(Reports, PassNoControlCharacterOfTheUsers) {
  const std::string bad =
      "a\x1b[2J\r\a\xC2\x9B"
      "b";
  Results results = run({point({timed(bad, 1e4), failed("b", Status::wrong, bad)}, {{bad, bad}},
                               {{.says = bad, .variant = "b"}})});
  results.header.experiments[0].question = results.header.device.name = bad;
  results.points[0].rows[0].shows = {{bad, 1}};
  for (const std::string& text : {shown(results), compare(results, results, false).table,
                                  replace_all(csv(results, CsvStyle::comma), "\r\n", "")}) {
    EXPECT_EQ(text.find_first_of("\x1b\r\a\x9B"), std::string::npos) << text;
  }
  EXPECT_HAS(table(block_sum(), true), "\x1b[31mwrong\x1b[0m");
}

TEST(Table, MarksTheLeastEnergyAmongCheckedRows) {
  Point p = point({timed("quick", 1e5), timed("frugal", 2e5), timed("unchecked", 1e5)});
  p.rows[2].checked = false;
  for (const auto& [row, joules] : {std::pair{0, 0.07}, {1, 0.05}, {2, 0.01}})
    p.rows[row].energy = {std::vector<double>(10, joules), {700}};
  const std::string text = table(run({p}), false);
  EXPECT_HAS(text, "(least) 50.0 mJ");
  EXPECT_EQ(text.find("(least)"), text.rfind("(least)"));
}

Point with_errors(std::vector<Row> rows, const std::vector<double>& errors) {
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].accuracy = {errors[i], 1e-3};
  return point(std::move(rows));
}

TEST(Table, ShowsErrorsAndThePriceOfTheBestOnlyWhereTheyDiffer) {
  const std::vector<Row> rows{timed("cublas", 4e4), timed("bf16", 3.6e4), timed("int4", 2e4),
                              timed("slow_int4", 3e4)};
  const Results differing = run({with_errors(rows, {2e-3, 2e-3, 2.8e-2, 2.8e-2})});
  EXPECT_HAS(table(differing, false), "2.8e-02");
  EXPECT_HAS(table(differing, false), "1.80x faster than bf16, at 14 times the error");
  const results::Judgement judgement = results::judge(differing.points[0], h100(), {"", 32});
  EXPECT_EQ(collect(judgement.rows, &results::RowJudgement::is_unbeaten),
            (std::vector<bool>{false, true, true, false}));
  EXPECT_LACKS(table(run({with_errors(rows, {0, 1e-4, 2e-3, 2.5e-3})}), false), "error");
}

TEST(Table, NamesPowerAndOtherProcesses) {
  Point p = point({timed("hot", 1e6), timed("cut", 9e6), timed("early", 1e3)});
  p.rows[0].sustained_clock_mhz = 1588;
  p.rows[1].time_sliced_by = "python3 (pid 7)";
  p.rows[2].runs_overlap = true;
  const std::string text = csv(run({p}), CsvStyle::comma);
  EXPECT_HAS(text, "at the power limit: the GPU slowed to 1590 MHz");
  EXPECT_HAS(text, "no verdict: the GPU was time-sliced with python3 (pid 7)");
  EXPECT_HAS(text, "its runs overlap");
  EXPECT_LACKS(text, "give it more work");
}

TEST(Csv, HasThePromisedColumnsInFixedUnits) {
  Point p =
      point({timed("a", 2e6),
             with_code(timed("b", 1e6, 0.001), {.registers = 24}, {{64, 1, 1}, {32, 8, 1}, 512}),
             failed("c", Status::crashed, "an illegal\naddress")},
            {{"n", std::int64_t{1} << 24}});
  p.rows[1].params = {{"tile", -1e-7}};
  p.rows[1].work = {1.676e9, 5e8, 1e12};
  p.rows[1].shows = {{"cycles", 12.5}};
  p.rows[1].max_error = 0.25;
  p.rows[1].energy = {{0.4, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.6}, {500}};
  p.rows[1].counters = {{metric::l2_bytes, 123456789012}};
  EXPECT_EQ(
      csv(run({p}), CsvStyle::comma),
      "experiment,variant,n,tile,status,device,median_us,median_low_us,median_high_us,mean_us,"
      "stddev_us,min_us,max_us,samples,verdict,speedup,speedup_low,speedup_high,margin_pct,best,"
      "gb_per_s,gflop_per_s,items_per_s,pct_of_peak,launch_grid,launch_block,"
      "launch_shared_bytes,registers,note,cycles,lts__t_bytes.sum,max_error,"
      "pct_of_flops_peak,flops_unit,check,relative_error,joules,watts,joules_low,joules_high,what_"
      "if\r\n"
      "sum,a,16777216,,ok,NVIDIA H100 80GB HBM3,2000,2000,2000,2000,0,2000,2000,16,baseline,,,,,0,"
      ",,,,,,,,,,,,,,passed,,,,,,\r\n"
      "sum,b,16777216,-0.0000001,ok,NVIDIA H100 80GB HBM3,1000,999,1001,1000,1.03279556,999,1001,"
      "16,faster,2.000002,1.998002,2.002002,1,1,1676,500,1000000000000000,50,64x1x1,32x8x1,512,24,,"
      "12.5,123456789012,0.25,,,passed,,0.5,500,0.4,0.6,\r\n"
      "sum,c,16777216,,crashed,NVIDIA H100 80GB HBM3,,,,,,,,,,,,,,,,,,,,,,,an illegal "
      "address,,,,,,,,,,,,\r\n");
  EXPECT_HAS(csv(run({p}), CsvStyle::semicolon), ";-0,0000001;ok;");
  EXPECT_HAS(csv(on_cpu(run({p})), CsvStyle::comma),
             ",ok,cpu,1000,999,1001,1000,1.03279556,999,1001,16,,,,,,,,,,,64x1x1");
}

TEST(Csv, KeepsTextAsTextAndNamesUnique) {
  Point p = point({timed("reduce<float, 256>", 1e4), timed("=1+1", 1e4), timed(" @\"x\"", 1e4)},
                  {{"status", "-x"}, {"param_status", "+"}});
  p.rows[0].shows = {{"note", 1}};
  const std::string text = csv(run({p}), CsvStyle::comma);
  for (const char* part :
       {"variant,param_param_status,param_status,status,", ",note,show_note,",
        "sum,\"reduce<float, 256>\",'-x,'+,ok", "sum,'=1+1,", "sum,\"' @\"\"x\"\"\","}) {
    EXPECT_HAS(text, part);
  }
}

TEST(Markdown, HasTheTablesColumnsAndKeepsNamesAsText) {
  Markdown out;
  print_results(out, run({point({timed("in_place", 2e4), timed("k<a|b>_", 1e4),
                                 failed("*[x](y)", Status::wrong, "- one\n`two`")})}));
  EXPECT_EQ(std::move(out).text(), R"(**sum: Which is faster?**

NVIDIA H100 80GB HBM3, cold L2

**k&lt;a\|b&gt;\_ is the fastest checked variant, 2.00x faster than in_place.**

| variant | time | ±99% | against in_place |  | notes |
| --- | ---: | ---: | --- | --- | --- |
| in_place | 20.0 µs | 0.0% | baseline |  |  |
| **k&lt;a\|b&gt;\_** | 10.0 µs | 0.0% | 2.00x faster (2.00 to 2.00) | **best** |  |
| \*\[x\](y) | **wrong** |  |  |  | \- one<br>\`two\` |
)");
}

TEST(Compare, MatchesRowsAndListsTheRest) {
  const Results old_run =
      run({point({timed("a", 1e4), timed("b", 1e4), timed("c", 1e4), timed("gone", 1e4)})});
  const Results new_run =
      run({point({timed("c", 1e4, 0.1), timed("b", 2e4), timed("a", 5e3), timed("added", 1e4)})});
  const Comparison comparison = compare(old_run, new_run, false);
  for (const char* part :
       {"a 10.0 µs 5.00 µs 2.00x faster", "b 10.0 µs 20.0 µs 2.00x slower", "not interleaved",
        "gone 10.0 µs - only in the old run", "added - 10.0 µs only in the new run"}) {
    EXPECT_HAS(flowing(fitting(comparison.table)), part);
  }
  EXPECT_EQ(join(comparison.strict_failures, "\n"),
            "--strict: only in the new run: sum/added; give both runs the same variants and "
            "parameters\n--strict: only in the old run: sum/gone; give both runs the same variants "
            "and parameters\n--strict: slower: sum/b\n--strict: unclear: sum/c; to judge an edit "
            "more closely, use `gpuexp run --against`");
  EXPECT_TRUE(compare(crossing(), crossing(), false).strict_failures.empty());
}

TEST(Compare, GivesNoVerdictFromCpuTimes) {
  const Comparison comparison =
      compare(on_cpu(run({point({timed("a", 1e6)})})), run({point({timed("a", 1e4)})}), false);
  EXPECT_LACKS(comparison.table, "faster");
  EXPECT_HAS(comparison.strict_failures.at(0), "no verdict from CPU times");
}

}  // namespace
}  // namespace gpuexp::report
