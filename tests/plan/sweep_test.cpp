// Which points, variants and claims a plan has.
#include <fmt/core.h>

#include <random>

#include "plan/planning.h"

namespace gpuexp::plan {
namespace {

// Returns every point's values, as in "1 a|1 b|2 a|2 b".
std::string values_of(const Plan& plan) {
  std::vector<std::string> points(plan.size());
  for (std::size_t k = 0; k < plan.size(); ++k) {
    for (const auto& [name, value] : plan.point(k).params) {
      points[k] += (points[k].empty() ? "" : " ") + to_string(value);
    }
  }
  return join(points, "|");
}

TEST_F(Planning, SweepsListsRangesAndGroups) {
  const std::vector<Case> cases{
      {"params: {n: [1, 2], T: [int, half]}", "1 int|1 half|2 int|2 half"},
      {"params: {n: {from: 2^10, to: 2^14, times: 4}}", "1024|4096|16384"},
      {"params: {n: {from: 1e1, to: 1e3, times: 10}, m: n / 3}", "10 3|100 33|1000 333"},
      {"params: {n: {from: 2^59, to: 2^61 - 1, times: 2}}",
       "576460752303423488|1152921504606846976"},
      {"params: {n: {from: 9, to: 0, step: -4}}", "9|5|1"},
      {"params: {n: {from: 4, to: 1, times: 0.5}}", "4|2|1"},
      {"params: {x: {from: -0.3, to: 0.3, step: 0.1}}", "-0.3|-0.2|-0.1|0|0.1|0.2|0.3"},
      {"params: {x: [0.5, 2.0], y: 1 / x}", "0.5 2|2 0.5"},
      {"params: {n: [1, 2], m: {from: 1, to: n, step: 1}}", "1 1|2 1|2 2"},
      {"params: {s: [{a: 1, b: a + 1}, {b: 3, a: 4}], c: a * b}", "1 2 2|4 3 12"},
      {"params: {k: [0, 2], m: 8 / k}\nwhere: k > 0", "2 4"},
      {"params: {n: [1, 2, 3, 4]}\nwhere: [n > 1, n % 2 == 0]", "2|4"},
      {"params: {n: sm_count * warp_size}", "4224"},
      {"params: {<<: [{n: 1, m: n * 2}, {n: 7, k: 5}], n: 3}", "3 6 5"},
  };
  for (const Case& c : cases) EXPECT_EQ(values_of(plan(c.given)), c.expected) << c.given;
}

TEST_F(Planning, AgreesWithNestedLoops) {
  std::mt19937 random(1);
  const auto up_to = [&](int max) { return 1 + static_cast<int>(random() % max); };
  for (int trial = 0; trial < 200; ++trial) {
    const int first = up_to(5), last = first + up_to(9), step = up_to(4);
    const int factor = 1 + up_to(3), c0 = up_to(5), c1 = c0 + up_to(5), modulus = 1 + up_to(3);
    std::vector<std::string> expected;
    for (int a = first; a <= last; a += step) {
      for (int b = 1; b <= a * a; b *= factor) {
        for (const int c : {c1, c0}) {
          if (b == 1 || (a + c) % modulus != 0)
            expected.push_back(fmt::format("{} {} {} {}", a, b, c, a * b + c));
        }
      }
    }
    const std::string text = fmt::format(
        "params:\n  a: {{from: {}, to: {}, step: {}}}\n  b: {{from: 1, to: a^2, times: {}}}\n"
        "  c: [{}, {}]\n  d: a * b + c\nwhere: b == 1 || (a + c) % {}",
        first, last, step, factor, c1, c0, modulus);
    ASSERT_EQ(values_of(plan(text)), join(expected, "|")) << text;
  }
}

TEST_F(Planning, RefusesASweepThatIsEmptyEndlessOrTooLarge) {
  const std::string rows =
      "the experiment 'e' takes the plan over the limit of 1,000,000 rows; sweep fewer values";
  expect_refused({
      {"params: {n: [1024, 2^10]}",
       "1:20: a repeated value: n = 1024 is in this list twice; remove one"},
      {"params: {n: {from: 1, to: 8, times: 1}}",
       "1:37: this range never ends: times 1 does not lead from 1 to 8; start above 0, with "
       "`times: 2` to go up or `times: 0.5` to go down"},
      {"params: {n: {from: 0, to: 8, times: 2}}",
       "1:37: this range never ends: times 2 does not lead from 0 to 8; start above 0, with "
       "`times: 2` to go up or `times: 0.5` to go down"},
      {"params: {n: {from: 8, to: 1, step: 1}}",
       "1:36: this range never ends: step 1 does not lead from 8 to 1; use a `step` above 0 to go "
       "up, or below 0 to go down"},
      {"params: {n: {from: 1, to: 1, step: 0}}",
       "1:36: this range never ends: step 0 does not lead from 1 to 1; use a `step` above 0 to go "
       "up, or below 0 to go down"},
      {"params: {n: 1}\nwhere: n > 1",
       "2:8: `where` leaves 'e' with no parameter values to run; it keeps only the values for "
       "which it is true, so loosen it, or change the parameters"},
      {"variants: {a: {kernel: k, where: false}}",
       "1:34: `where` leaves 'e' with no variants to run; it keeps only the values for which it is "
       "true, so loosen it, or change the parameters"},
      {"params: {n: {from: 0, to: 2^62, step: 1}}", "1:10: " + rows},
      {"params: {a: &r {from: 1, to: 2^16, step: 1}, b: *r, c: *r, d: *r}\nwhere: a < 2",
       "1:10: " + rows},
      {"params: {n: {from: 1, to: 500_001, step: 1}}\nvariants: [a, b]", "1:10: " + rows},
      {"params: {n: 2^40}\nvariants: {a: {kernel: k, params: {t: {from: 1, to: n, step: 1}}}}",
       "2:12: " + rows + ", or try only some, by giving this variant `search: {members: 1000}`"},
      {"params: {a: &r {from: 1, to: 2^16, step: 1}, b: *r}\nwhere: a * b == 7",
       "1:10: the experiment 'e' takes the plan over the limit of 50,000,000 combinations for "
       "`where` to test; "
       "sweep fewer values"},
  });
}

TEST_F(Planning, SetBeatsSmokeWhichAppliesOnlyToTheCpu) {
  const std::string text =
      "params: {n: [8, 9], m: n * 2, k: 1}\nsmoke: {n: 2, k: [3, 4]}\nrepetitions: 50";
  EXPECT_EQ(values_of(plan(text)), "8 16 1|9 18 1");
  EXPECT_EQ(point(text).sampling.repetitions, 50);
  device_.traits = {.wants_smoke_sizes = true};
  EXPECT_EQ(values_of(plan(text)), "2 4 3|2 4 4");
  EXPECT_EQ(point(text).sampling.repetitions, 3);
  options_ = {.set = {"k=min(n, 7),1e1"}, .repetitions = 7, .warmup = 0};
  EXPECT_EQ(values_of(plan(text)), "2 4 2|2 4 10");
  EXPECT_EQ(point(text).sampling.repetitions, 7);
  EXPECT_EQ(point(text).sampling.warmup, 0);
}

TEST_F(Planning, SetReachesGroupsAndFamilies) {
  options_.set = {"a=9"};
  EXPECT_EQ(values_of(plan("params: {s: [{a: 1, b: 1}, {a: 2, b: 1}, {a: 2, b: 2}]}")), "9 1|9 2");
  EXPECT_EQ(variant_names(point("variants: {t: {kernel: k, params: {a: [1, 2]}}}")), "t.a=9");
  EXPECT_EQ(refused("params: {aa: 1}"),
            "--set:1:1: no experiment has a parameter 'a'; did you mean 'aa'?");
  options_.set = {"a={from: 1, to: 3, step: 2}"};
  EXPECT_EQ(values_of(plan("params: {a: 5}")), "1|3");
  options_.set = {"a=1,000"};
  EXPECT_TRUE(refused("params: {a: 5}").starts_with("--set:1:3: a number has no commas"));
}

constexpr const char* tuning = R"(
params: {n: [64, 256], block: 32, blocks: n / block}
launch: {grid: blocks, block: block}
variants:
  plain: k
  tuned: {kernel: "k<block / 32, u>", params: {block: [64, 128], u: [1]}, where: block <= n}
  large: {kernel: l, where: n > 64}
  other: o
claims:
  - {says: A, variant: other, is: same, where: n > 64}
  - {says: B, variant: tuned, is: faster, than: large, by: 1.5}
)";

TEST_F(Planning, AFamilyRecomputesWhatFollowsFromItsParameters) {
  EXPECT_EQ(variant_names(point(tuning)), "plain tuned.block=64.u=1 other");
  const Variant tuned = plan(tuning).point(1).variants[2];
  EXPECT_EQ(tuned.family, "tuned");
  EXPECT_EQ(to_string(tuned.params), "block = 128, u = 1, blocks = 2");
  EXPECT_EQ(tuned.calls[0].function, "k<4, 1>");
  EXPECT_EQ(tuned.calls[0].launch, (Launch{{2, 1, 1}, {128, 1, 1}}));
  EXPECT_EQ(point(tuning + std::string("baseline: tuned")).baseline, "tuned.block=64.u=1");
  EXPECT_EQ(refused(tuning + std::string("buffers: {a: {type: int, size: blocks}}")),
            "12:32: a variant's `params` change 'blocks', but cannot change a buffer's size, which "
            "all variants share; move the variant's values to the experiment's `params`, or write "
            "a size here that is enough for every variant");
  EXPECT_EQ(refused(tuning + std::string("baseline: tuned.block=65.u=1")),
            "12:11: unknown variant 'tuned.block=65.u=1'; did you mean 'tuned.block=64.u=1'?");
}

TEST_F(Planning, AClaimCoversThePointsThatHaveBothItsSides) {
  EXPECT_TRUE(point(tuning).claims.empty());
  const auto claims = plan(tuning).point(1).claims;
  ASSERT_EQ(claims.size(), 2U);
  EXPECT_EQ(claims[0].than, "plain");
  EXPECT_EQ(claims[1].index, 1);
  EXPECT_EQ(claims[1].by, 1.5);
}

TEST_F(Planning, OnlyKeepsWhatAVariantIsComparedWith) {
  options_.only = {"*/tun*d"};
  const Plan family = plan(tuning);
  EXPECT_EQ(variant_names(family.point(1)), "plain tuned.block=64.u=1 tuned.block=128.u=1 large");
  EXPECT_EQ(family.experiments()[0].claims, std::vector<std::string>{"B"});
  EXPECT_EQ(family.point(1).claims.at(0).index, 0);

  options_.only = {"e/tuned.block=128*"};
  const Plan member = plan(tuning);
  EXPECT_EQ(member.size(), 1U);
  EXPECT_EQ(variant_names(member.point(0)), "plain tuned.block=128.u=1");
  EXPECT_TRUE(member.experiments()[0].claims.empty());

  options_.only = {"b", "c/k"};
  const Plan some = plan("experiments: [{name: a}, {name: b, params: {n: [1, 2]}}, {name: c}]");
  EXPECT_EQ(some.size(), 3U);
  EXPECT_EQ(some.point(1).experiment + some.point(2).experiment, "bc");
  options_.only = {"e", "e/plane"};
  EXPECT_EQ(refused(tuning),
            "--only e/plane matches no experiment or variant; did you mean 'e/plain'?");
}

TEST_F(Planning, AgainstPutsTheOldRevisionBeforeEachVariant) {
  options_.against = {"v1", [](const fs::path& path) { return "/old" / path.relative_path(); }};
  const Point with_revision = point("variants: [a, b]\nflags: [-I.]");
  EXPECT_EQ(variant_names(with_revision), "a@v1 a b@v1 b");
  EXPECT_EQ(with_revision.baseline, "a");
  EXPECT_EQ(with_revision.variants[3].baseline, "b@v1");
  EXPECT_TRUE(with_revision.variants[2].role == Role::revision &&
              with_revision.variants[3].role == Role::declared);
  const fs::path old = "/old" / fs::canonical(folder_.path()).relative_path();
  EXPECT_EQ(with_revision.variants[2].calls[0].source.file, old / "k.cu");
  EXPECT_EQ(with_revision.variants[2].calls[0].source.include_directories, std::vector{old});
}

}  // namespace
}  // namespace gpuexp::plan
