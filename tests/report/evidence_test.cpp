#include "report/evidence.h"

#include <gtest/gtest.h>

#include "core_types/counters.h"
#include "fixtures/runs.h"
#include "report/formats.h"
#include "report/notes.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using namespace fixtures;
using Lines = std::vector<std::string>;

DeviceInfo with_peaks() {
  DeviceInfo device = h100();
  device.clock_mhz = 1830;
  device.flops_per_sm_clock = {{"fp32", 256}, {"bf16 tensor", 4096}};
  return device;
}

results::Judgement judged(const Point& p) {
  return results::judge(p, with_peaks(), {"globaltimer", 32});
}

Row code(std::map<std::string, int> kinds, Row row = {}) {
  return with_code(std::move(row), {.instructions = std::move(kinds)});
}

std::string printed(const Results& results) {
  Terminal out;
  print_results(out, results);
  return std::move(out).text();
}

// Returns the evidence on `row` when it takes `factor` times as long as `baseline`.
Lines evidence_at(double factor, Row row, Row baseline) {
  baseline.name = "base";
  baseline.samples_ns.assign(16, 1e6);
  row.samples_ns.assign(16, 1e6 * factor);
  const Point p = point({baseline, row});
  return evidence(p, judged(p), 1, 0);
}

Row counting(results::Figures counters) { return {.counters = std::move(counters)}; }

Row occupying(double fraction, double waves, std::int64_t blocks) {
  return {.kernels = {{.launch = {.grid = {blocks, 1, 1}},
                       .occupancy = Occupancy{1, fraction, "registers", waves}}}};
}

TEST(Evidence, GivesNoCauseThatAThirdRowRefutes) {
  const auto causes_beside = [](double third_ns) {
    std::vector<Row> rows{timed("loser", 2e6), timed("winner", 1e6), timed("third", third_ns)};
    for (Row& row : rows) row.kernels = occupying(row.name == "loser" ? 0.25 : 1, 8, 1024).kernels;
    const Point p = point(rows);
    return join(evidence(p, judged(p), 1, 0), "\n");
  };
  EXPECT_HAS(causes_beside(1e6), "occupancy");
  EXPECT_EQ(causes_beside(2e6), "");  // it has the winner's occupancy and the loser's time
}

TEST(Evidence, NamesTheCauseOnlyWhereItAgreesWithTheVerdict) {
  const auto shared = [](double conflicts) {
    return counting(
        {{metric::shared_stores, 8448000}, {metric::shared_store_conflicts, conflicts}});
  };
  const auto stores = [](double sectors, double l2_bytes) {
    return counting({{metric::store_requests, 1e6},
                     {metric::store_sectors, sectors},
                     {metric::l2_bytes, l2_bytes}});
  };
  struct Case {
    Row slow;
    Row fast;
    const char* on_slow;
    const char* on_fast;
  };
  for (const auto& [slow, fast, on_slow, on_fast] : std::vector<Case>{
           {shared(31 * 8448000.0), shared(7), "31 bank conflicts per shared store, against 0",
            "0 bank conflicts per shared store, against 31"},
           {stores(32e6, 2e9), stores(4e6, 2e8), "32 sectors per store request, against 4",
            "4 sectors per store request, against 32"},
           {code({{"shared atomic cas loop", 1}}), code({{"global atomic add", 1}}),
            "the shared atomic is a compare-and-swap loop, against single-instruction atomics",
            "single-instruction atomics, against a shared atomic that is a compare-and-swap loop"},
           {code({{"global atomic add", 1}}), code({{"shared atomic add", 1}}),
            "1 global atomic in the code, against 0", "0 global atomics in the code, against 1"},
           {code({{"loops", 1}, {"shared store 32", 2}}), with_code({}, {.removed = true}),
            "1 loop and 2 stores in the code, against no loop or store left",
            "no loop or store left in the code, against 1 loop and 2 stores"},
           {code({{"instructions", 191},
                  {"loops", 1},
                  {"global load 16", 32},
                  {"global store 32", 1}}),
            code({{"instructions", 40}, {"global load 128", 8}, {"tensor mma fp16", 2}}),
            "0 tensor-core instructions in the code, against 2 (fp16 mma)",
            "2 tensor-core instructions (fp16 mma) in the code, against 0"},
           {code({{"tensor mma bf16", 64}}), code({{"tensor wgmma bf16", 4}}),
            "64 tensor-core instructions (bf16 mma) in the code, against 4 (bf16 wgmma)",
            "4 tensor-core instructions (bf16 wgmma) in the code, against 64 (bf16 mma)"},
           {code({{"global load 128", 4}}), code({{"bulk load", 2}, {"global load 32", 1}}),
            "0 bulk (TMA) loads in the code, against 2",
            "2 bulk (TMA) loads in the code, against 0"},
           {code({}), code({{"async copy", 8}}), "0 asynchronous loads in the code, against 8",
            "8 asynchronous loads in the code, against 0"},
           {with_code({}, {.local_bytes = 48, .spill_bytes = 96}), code({}),
            "96 bytes of register spills, against 0", "0 bytes of register spills, against 96"},
           {occupying(0.25, 9, 4096), occupying(1, 4, 4096),
            "25% occupancy (limited by registers), against 100% occupancy",
            "100% occupancy, against 25% occupancy (limited by registers)"},
           {occupying(0.125, 0.24, 32), occupying(1, 4, 4096),
            "3% occupancy (too few blocks to fill the GPU: 32), against 100% occupancy",
            "100% occupancy, against 3% occupancy (too few blocks to fill the GPU: 32)"},
           {occupying(1, 0.015, 16), occupying(1, 4, 4096),
            "1.5% occupancy (too few blocks to fill the GPU: 16), against 100% occupancy",
            "100% occupancy, against 1.5% occupancy (too few blocks to fill the GPU: 16)"}}) {
    EXPECT_EQ(evidence_at(4, slow, fast).at(0), on_slow);
    EXPECT_EQ(evidence_at(0.25, fast, slow).at(0), on_fast);
    EXPECT_EQ(evidence(slow, fast).at(0), on_slow);
    EXPECT_LACKS(join(evidence_at(0.25, slow, fast), "\n"), on_slow);
    EXPECT_EQ(evidence_at(1, slow, fast), Lines{}) << on_slow;
    EXPECT_EQ(evidence_at(4, slow, slow), Lines{}) << on_slow;
  }
}

TEST(Evidence, NeverCallsWorkLostThatOtherUnitsDo) {
  const Row looping = code({{"instructions", 99}, {"loops", 1}, {"global store 32", 4}});
  EXPECT_HAS(evidence(code({{"instructions", 9}}), looping).at(0), "no loop or store left");
  for (const char* kind : {"tensor wgmma bf16", "bulk store", "bulk reduction", "matrix store",
                           "surface store", "surface atomic", "cluster atomic add", "async copy"}) {
    EXPECT_LACKS(join(evidence(code({{"instructions", 9}, {kind, 1}}), looping), "\n"), "loop")
        << kind;
    Row both = looping;
    both.kernels[0].code->instructions[kind] = 1;
    EXPECT_LACKS(join(evidence(code({{"instructions", 9}, {kind, 1}}), both), "\n"), "no loop")
        << kind;
  }
}

TEST(Evidence, NamesATextureWhetherItHelpsOrHurts) {
  for (const double factor : {0.5, 2.0}) {
    EXPECT_EQ(evidence_at(factor, code({{"texture load", 1}}), code({})),
              Lines{"1 texture load in the code, against 0"});
  }
}

TEST(Evidence, SaysNothingOfInstructionsBesideALibrarysKernel) {
  const Row own =
      with_code({}, {.spill_bytes = 96, .instructions = {{"tensor mma fp16", 2}, {"barriers", 1}}});
  Row library = code({});
  EXPECT_EQ(evidence(own, library).size(), 3U);
  library.kernels[0].code->read_from = "";
  EXPECT_EQ(evidence(own, library), Lines{});
  EXPECT_EQ(evidence(library, own), Lines{});
}

TEST(Evidence, CountsAKernelOnceHoweverOftenItIsLaunched) {
  Row twice = code({{"global atomic add", 1}});
  twice.kernels.push_back(twice.kernels[0]);
  EXPECT_EQ(evidence(twice, code({})),
            (Lines{"1 global atomic in the code, against 0", "2 kernels, against 1"}));
}

TEST(Evidence, ExplainsTheBestAgainstTheRunnerUp) {
  const Row naive = code({}, timed("naive", 9e6));
  const Row warps = code({{"tensor mma bf16", 64}}, timed("warps", 2e6));
  const Row groups = code({{"tensor wgmma bf16", 4}}, timed("groups", 1e6));
  Row unchecked = code({}, timed("unchecked", 1.5e6));
  unchecked.checked = false;
  const Point p = point({naive, warps, unchecked, groups, code({}, timed("tied", 1.001e6))});
  Point larger = p;
  larger.params = {{"n", std::int64_t{2}}};
  for (const std::string& text : {printed(run({p})), printed(run({p, larger})), html(run({p}))}) {
    EXPECT_HAS(text, "groups is 2.00x faster (2.00 to 2.00) than the runner-up, warps");
    EXPECT_HAS(text, "in the code, against 64 (bf16 mma)");
  }
  for (const Point& explained : {point({warps, naive, groups}), point({groups, naive, warps})}) {
    EXPECT_EQ(evidence_against_runner_up({&explained, judged(explained)}), Lines{});
  }
}

// Half of an H100 SXM's 989.4 TFLOP/s.
Point at_half_the_tensor_peak(std::map<std::string, int> kinds) {
  Row row = code(std::move(kinds), timed("a", 1e6));
  row.work.flops = 989.4e9 / 2;
  return point({row});
}

TEST(PeakFlops, IsThatOfTheUnitInUseAtTheHighestClock) {
  Point p = at_half_the_tensor_peak({{"tensor wgmma bf16", 4}, {"arithmetic fp32", 99}});
  p.clocks_mhz = {1500, 1832};
  EXPECT_NEAR(*judged(p).rows[0].rates.share_of_flops_peak, 0.5, 1e-4);
  Results results = run({p});
  results.header.device = with_peaks();
  EXPECT_HAS(printed(results), "50% (bf16 tensor)");
  EXPECT_HAS(csv(results, {}), ",49.9984961,bf16 tensor,");
  p.clocks_mhz = {1980};
  EXPECT_NEAR(*judged(p).rows[0].rates.share_of_flops_peak, 0.5 * 1830 / 1980, 1e-4);

  const Point plain = at_half_the_tensor_peak({{"arithmetic fp32", 99}});
  EXPECT_NEAR(*judged(plain).rows[0].rates.share_of_flops_peak, 8, 1e-3);
  EXPECT_HAS(notes(plain, judged(plain))[0].at(0).text, "above the peak FLOP/s");
}

TEST(PeakFlops, IsNotGuessed) {
  std::vector<Point> points{
      at_half_the_tensor_peak({}),
      at_half_the_tensor_peak({{"arithmetic fp32", 99}, {"arithmetic fp64", 1}}),
      at_half_the_tensor_peak({{"tensor mma bf16", 9}, {"tensor mma tf32", 1}}),
      at_half_the_tensor_peak({{"tensor mma sparse-bf16", 9}, {"arithmetic fp32", 1}}),
      at_half_the_tensor_peak({{"arithmetic fp32", 99}})};
  points.back().rows[0].kernels.push_back({.name = "a library's", .code = CodeFacts{}});
  for (const Point& p : points) EXPECT_FALSE(judged(p).rows[0].rates.share_of_flops_peak);
}

TEST(Evidence, SaysThatBothRunAtThePeak) {
  const Row busy = code({{"arithmetic fp32", 9}}, {.work = {.flops = 55.6e9}});
  EXPECT_EQ(evidence_at(1, busy, busy), Lines{"both run at 90% of the fp32 peak"});
  EXPECT_EQ(evidence_at(1, {.work = {.bytes = 3.084e9}}, {.work = {.bytes = 3.084e9}}),
            Lines{"both run at 92% of the memory's peak"});
  EXPECT_EQ(evidence_at(1, {.work = {.bytes = 1e9}}, {.work = {.bytes = 1e9}}), Lines{});
}

TEST(Evidence, KeepsQuietOnThePeakBesideAClearDifferenceAndOnTwoNearlyEmptyGpus) {
  EXPECT_EQ(evidence_at(1.12, {.work = {.bytes = 3.15e9}}, {.work = {.bytes = 3.15e9}}), Lines{});
  EXPECT_EQ(evidence_at(2, occupying(0.5, 0.0002, 1), occupying(0.5, 0.0008, 1)), Lines{});
}

TEST(Evidence, DoesNotTakeWideLoadsForScatteredOnes) {
  EXPECT_EQ(evidence_at(2, counting({{metric::load_requests, 1e6}, {metric::load_sectors, 16e6}}),
                        counting({{metric::load_requests, 4e6}, {metric::load_sectors, 16e6}})),
            Lines{});
}

TEST(Evidence, GivesTheThreeLargestInOrder) {
  const auto scaled = [](double a, double b) {
    return counting({{metric::instructions, 1e6 * a},
                     {metric::l2_bytes, (1 << 30) * a},
                     {metric::load_requests, 1e6},
                     {metric::load_sectors, 4e6 * a},
                     {metric::store_requests, 1e6},
                     {metric::store_sectors, 4e6 * b}});
  };
  EXPECT_EQ(evidence_at(4, scaled(2, 8), scaled(1, 1)),
            (Lines{"32 sectors per store request, against 4",
                   "8 sectors per load request, against 4", "2 GiB of L2 traffic, against 1 GiB"}));
}

Lines notes_of(const Point& p) {
  Lines joined;
  for (const Notes& found : notes(p, judged(p))) {
    Lines lines;
    for (const Note& note : found) lines.push_back(note.text);
    joined.push_back(join(lines, "|"));
  }
  return joined;
}

TEST(Notes, SayIdenticalOncePerKernelOfAFamily) {
  const Launch wide{.block = {256, 1, 1}};
  const Launch wider{.block = {512, 1, 1}};
  EXPECT_EQ(notes_of(point({with_code(timed("a", 1e4), {.hash = "x"}),
                            with_code(timed("b", 1e4), {.hash = "x"}),
                            with_code(member("f", 1, 1e4), {.hash = "x"}, wide),
                            with_code(member("f", 2, 1e4), {.hash = "x"}, wider),
                            with_code(member("g", 1, 1e4), {.hash = "y"}, wide),
                            with_code(member("g", 2, 1e4), {.hash = "y"}, wider),
                            with_code(member("g", 3, 1e4), {.hash = "y"}, wider),
                            with_code(timed("c", 1e4), {}), with_code(timed("d", 1e4), {})})),
            (Lines{"", "identical machine code to a",
                   "identical machine code to a, but the launch differs", "", "", "",
                   "identical machine code to g.tile=2", "", ""}));
}

TEST(Notes, GiveEveryDoubt) {
  Point p = point({timed("sound", 1e4), timed("floor", 800), timed("peak", 1e4), timed("busy", 1e4),
                   with_code(timed("dead", 1e4), {.removed = true}), timed("alone", 1e4)});
  p.rows[0].work.bytes = 1e6;
  p.rows[0].samples_ns[3] = 1e6;
  p.rows[2].work.bytes = 1e9;
  p.rows[3].samples_ns[3] = p.rows[3].samples_ns[9] = 1e6;
  p.rows[5].checked = false;
  p.clocks_mhz = {1980, 1965};
  const Lines lines = notes_of(p);
  EXPECT_EQ(lines[0], "");
  EXPECT_HAS(lines[1], "launch floor");
  EXPECT_HAS(lines[2], "above the memory's peak");
  EXPECT_HAS(lines[2], "`bytes` differ from the baseline's");
  EXPECT_HAS(lines[3], "outliers");
  EXPECT_HAS(lines[4], "removed");
  EXPECT_HAS(lines[5], "unchecked");
  p.clocks_mhz.push_back(1755);
  EXPECT_HAS(notes_of(p)[0], "the SM clock moved between 1755 and 1980 MHz");
}

}  // namespace
}  // namespace gpuexp::report
