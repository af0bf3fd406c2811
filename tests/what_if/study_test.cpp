// Tests the study against a model of a transpose, whose line 4 loads and whose line 5 stores.
#include "what_if/study.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "fixtures/runs.h"
#include "results/what_ifs.h"
#include "support/ranges.h"

namespace gpuexp::what_if {
namespace {

namespace costs = results::costs;
using fixtures::timed;
using measure::CountedRun;
using results::Row;
using results::WhatIf;

bool has(const PtxPass& pass, Cure cure, int line = 5) {
  return !pass.is_control && std::ranges::any_of(pass.edits, [&](const LineEdit& edit) {
    return edit.cure == cure && edit.line == line;
  });
}

Row with_blocks_per_sm(int blocks, Row row) {
  row.kernels = {{.launch = {{4096, 1, 1}, {256, 1, 1}},
                  .code = CodeFacts{.code_bytes = 2048},
                  .occupancy = Occupancy{blocks, 1, "threads", 4}}};
  return row;
}

class Studies : public testing::Test {
 protected:
  // A test may spoil what the model gives for a pass, or for a remedy.
  std::function<void(const PtxPass&, CountedRun&)> spoil_count = [](auto&, auto&) {};
  std::function<void(const plan::Call&, Row&)> spoil_row = [](auto&, auto&) {};
  std::vector<Row> rows{with_blocks_per_sm(8, timed("k", 600e3))};
  std::vector<results::WhatIfs> found;

  void run_study() {
    plan::Point point;
    for (Row& row : rows) {
      if (row.family.empty()) row.family = row.name;
      const plan::Call call{.launch = row.kernels[0].launch};
      point.variants.push_back({.name = row.name, .family = row.family, .calls = {call}});
    }
    results::Point result = fixtures::point(rows);
    study(point,
          {h100(), timer,
           [&](const plan::Point& trial) {
             return std::async(std::launch::deferred, [=, this] { return measure(trial); });
           }},
          result);
    found = result.what_ifs;
  }

  const WhatIf& what_if(const std::string& name) const {
    const auto& all = found.at(0).all;
    return all.at(std::ranges::find(all, name, &WhatIf::name) - all.begin());
  }
  results::Gain gain(const std::string& name) const { return gain_of(what_if(name), 0.01, timer); }
  double speedup(const std::string& name) const {
    return gain(name).contrast.value().speedup.value;
  }

 private:
  static CountedRun count(const PtxPass& pass) {
    const results::Cost load{1000, 4000, 4000};
    const results::Cost store{1000, has(pass, Cure::coalesced) ? 4000. : 32000., 4000};
    const results::Cost lanes{5000, 160'000, 160'000};
    CountedRun run{.footprint_bytes = 256'000};
    run.lines.lines = {
        {"k.cu", 4, "v = x[i];", {{costs::global_loads, load}, {costs::lanes, lanes}}},
        {"k.cu", 5, "y[j] = v;", {{costs::global_stores, store}, {costs::lanes, lanes}}}};
    run.instructions = {{"k.cu",
                         {.kind = Site::Kind::load, .line = 4},
                         costs::global_loads,
                         load,
                         {},
                         {4, 32, true}},
                        {"k.cu",
                         {.kind = Site::Kind::store, .line = 5},
                         costs::global_stores,
                         store,
                         {},
                         {4096, 32, true}}};
    return run;
  }

  Trial measure(const plan::Point& point) const {
    Trial trial;
    for (const plan::Variant& variant : point.variants) {
      const PtxPass pass = variant.calls[0].source.pass.value_or(PtxPass());
      const double time_ns = has(pass, Cure::coalesced) ? 100e3
                             : has(pass, Cure::removed) ? 60e3
                                                        : 600e3;
      spoil_row(variant.calls[0],
                trial.rows.emplace_back(with_blocks_per_sm(8, timed(variant.name, time_ns))));
      auto& counted = trial.counted_runs.emplace_back();
      if (variant.role == Role::instrumented) spoil_count(pass, counted.emplace(count(pass)));
    }
    return trial;
  }

  Timer timer{"globaltimer", 32};
};

PtxPass pass_of(const plan::Call& call) { return call.source.pass.value_or(PtxPass()); }

TEST_F(Studies, PriceTheWastefulLineAndTryNoCureOnTheOther) {
  run_study();
  EXPECT_DOUBLE_EQ(speedup("k.cu:5 coalesced"), 6);
  EXPECT_DOUBLE_EQ(speedup("k.cu:5 removed"), 10);
  EXPECT_FALSE(gain("k.cu:4 removed").exists());
  EXPECT_FALSE(gain("--use_fast_math").exists());
  EXPECT_FALSE(contains(found[0].all, "k.cu:4 coalesced", &WhatIf::name));
}

TEST_F(Studies, CannotTellWhereACureChangesMoreThanItsCost) {
  using Spoil = std::function<void(CountedRun&)>;
  for (const auto& [spoil, reason] : std::vector<std::pair<Spoil, const char*>>{
           {[](CountedRun& run) { run.lines.lines[0].costs[costs::lanes].used /= 2; },
            "how often k.cu:4 runs"},
           {[](CountedRun& run) { run.lines.lines[0].costs[costs::global_loads].used /= 2; },
            "steers the accesses at k.cu:4"},
           {[](CountedRun& run) { run.footprint_bytes /= 2; }, "50% of the data"},
           {[](CountedRun& run) { run.stray_access = "k.cu:5 writes y[9]"; }, "writes y[9]"},
           {[](CountedRun& run) { run.lines.lines[1].costs[costs::global_stores].used = 30000; },
            "leaves most of that cost"}}) {
    spoil_count = [&](const PtxPass& pass, CountedRun& run) {
      if (has(pass, Cure::coalesced)) spoil(run);
    };
    run_study();
    EXPECT_FALSE(gain("k.cu:5 coalesced").contrast) << reason;
    EXPECT_HAS(gain("k.cu:5 coalesced").doubt, reason);
    EXPECT_TRUE(gain("k.cu:5 removed").exists());
  }
}

TEST_F(Studies, DoubtAGainThatTheControlHasToo) {
  for (const auto& [control_ns, has_gain, doubt] :
       {std::tuple{300e3, false, "0.50 times as long"}, {900e3, true, "the gain may be larger"}}) {
    spoil_row = [&](const plan::Call& call, Row& row) {
      if (pass_of(call).is_control) row.samples_ns.assign(16, control_ns);
    };
    run_study();
    EXPECT_EQ(gain("k.cu:5 coalesced").exists(), has_gain);
    EXPECT_HAS(gain("k.cu:5 coalesced").doubt, doubt);
  }
}

TEST_F(Studies, DoubtARewriteThatIsUnrolledLess) {
  for (const double cured_ns : {500e3, 600e3}) {
    spoil_row = [&](const plan::Call& call, Row& row) {
      if (!pass_of(call).edits.empty()) row.kernels[0].code->code_bytes = 1024;
      if (has(pass_of(call), Cure::coalesced)) row.samples_ns.assign(16, cured_ns);
    };
    run_study();
    const bool has_gain = gain("k.cu:5 coalesced").exists();
    EXPECT_EQ(has_gain, cured_ns < 600e3);
    EXPECT_HAS(
        has_gain ? what_if("k.cu:5 coalesced").row.notes.at(0) : gain("k.cu:5 coalesced").doubt,
        "unrolls the rewritten code less");
  }
}

TEST_F(Studies, GiveNoCeilingThatACurePasses) {
  spoil_row = [](const plan::Call& call, Row& row) {
    if (has(pass_of(call), Cure::removed)) row.samples_ns.assign(16, 200e3);
  };
  run_study();
  EXPECT_HAS(gain("k.cu:5 removed").doubt, "a cure of that line gains more");
}

TEST_F(Studies, HoldTheOccupancyByACapOnRegistersOrCannotTell) {
  for (const bool cap_helps : {true, false}) {
    spoil_row = [=](const plan::Call& call, Row& row) {
      if (has(pass_of(call), Cure::coalesced) && !(cap_helps && pass_of(call).max_registers == 32))
        row = with_blocks_per_sm(6, row);
    };
    run_study();
    EXPECT_EQ(gain("k.cu:5 coalesced").exists(), cap_helps);
  }
  EXPECT_HAS(gain("k.cu:5 coalesced").doubt, "lowers the occupancy");
}

TEST_F(Studies, LoseOnlyTheWhatIfThatHangs) {
  spoil_row = [](const plan::Call& call, Row& row) {
    if (has(pass_of(call), Cure::removed)) row = fixtures::failed("", Status::timeout);
  };
  run_study();
  EXPECT_HAS(gain("k.cu:5 removed").doubt, "it does not end");
  EXPECT_TRUE(gain("k.cu:5 coalesced").exists());
}

TEST_F(Studies, OfferOnlyARemedyThatAgreesWithItsVariant) {
  spoil_row = [](const plan::Call& call, Row& row) {
    if (!call.source.flags.empty() || call.launch.block[0] == 128) row.samples_ns.assign(16, 200e3);
    if (contains(call.source.flags, "--use_fast_math")) row.status = Status::wrong;
    if (contains(call.source.flags, "--restrict")) row.weak = "zeros pass too";
  };
  run_study();
  EXPECT_DOUBLE_EQ(speedup("block 128"), 3);
  EXPECT_EQ(what_if("block 128").to_paste, "launch: {grid: 8192, block: 128}");
  EXPECT_HAS(gain("--use_fast_math").doubt, "does not apply");
  EXPECT_HAS(gain("--restrict").doubt, "nothing shows that it does all the work");
}

TEST_F(Studies, TakeOnlyTheBestCheckedMemberOfAFamily) {
  rows.clear();
  for (const int tile : {1, 2, 3})
    rows.push_back(with_blocks_per_sm(8, fixtures::member("k", tile, tile * 1e5)));
  rows[0].weak = "zeros pass too";
  run_study();
  EXPECT_EQ(collect(found, &results::WhatIfs::variant), std::vector<std::string>{"k.tile=2"});
}

}  // namespace
}  // namespace gpuexp::what_if
