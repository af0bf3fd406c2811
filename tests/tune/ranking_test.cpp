#include "tune/ranking.h"

#include "fixtures/runs.h"
#include "plan/planning.h"

namespace gpuexp::tune {
namespace {

using Places = std::vector<Coordinates>;

class Tuning : public plan::Planning {
 protected:
  // Of a family with so many parameters, each from 1 to 20.
  const plan::SearchSpace& space(int parameters, const std::string& more = "") {
    options_.screens_large_families = true;
    std::string params = "p0: &r {from: 1, to: 20, step: 1}";
    for (int k = 1; k < parameters; ++k) params += ", p" + std::to_string(k) + ": *r";
    plan_ = plan("variants: {t: {kernel: k, params: {" + params + "}" + more + "}}");
    return plan_.roster(0)->spaces.at(0);
  }

  // A bowl, whose lowest point has each parameter at its 14th value.
  static double time_ns(const Coordinates& coordinates) {
    double ns = 1e5;
    for (const double k : coordinates) ns += 1e3 * (k - 13) * (k - 13);
    return ns;
  }

  static Places try_all(Ranking standings) {
    Places tried;
    for (Places batch; !(batch = standings.next(50)).empty();) {
      for (const Coordinates& coordinates : batch)
        standings.note(tried.emplace_back(coordinates), fixtures::timed("t", time_ns(coordinates)));
    }
    return tried;
  }

  plan::Plan plan_;
};

TEST_F(Tuning, ShardsTryEachMemberOnceBetweenThem) {
  const plan::SearchSpace& all = space(2, ", where: p0 != p1");
  Places tried;
  for (std::size_t shard = 0; shard < 3; ++shard) {
    const Places own = try_all({all, {shard, 3}, 1});
    EXPECT_NEAR(own.size(), 380.0 / 3, 1);
    tried.insert(tried.end(), own.begin(), own.end());
  }
  std::ranges::sort(tried);
  EXPECT_EQ(tried, all.listed);
}

TEST_F(Tuning, ASearchOfMillionsIsSeededKeepsToWhereAndBeatsChance) {
  const plan::SearchSpace& millions = space(5, ", where: p0 + p4 > 20, search: {members: 160}");
  EXPECT_FALSE(millions.family->is_listed);
  EXPECT_NEAR(millions.size, 210 * 8000, 50'000);
  const Places tried = try_all({millions, {}, 1});
  EXPECT_EQ(std::set(tried.begin(), tried.end()).size(), 160);
  for (const Coordinates& coordinates : tried) EXPECT_GT(coordinates[0] + coordinates[4] + 2, 20);
  // 160 random members have one so near to the lowest point less than 2% of the time.
  EXPECT_LE(time_ns(std::ranges::min(tried, {}, time_ns)), 1e5 + 4e3);
  EXPECT_EQ(try_all({millions, {}, 1}), tried);
  EXPECT_NE(try_all({millions, {}, 2}), tried);
}

TEST_F(Tuning, ASearchEndsWithItsSpaceOrItsTimeAndShardsShareItsMembers) {
  EXPECT_EQ(try_all({space(1, ", search: {seconds: 9}"), {}, 1}).size(), 20);
  Ranking late(space(2, ", search: {seconds: 9}"), {}, 1);
  late.spent_s = 9;
  EXPECT_TRUE(late.next(50).empty());
  const plan::SearchSpace& shared = space(6, ", search: {members: 21}");
  Places first = try_all({shared, {0, 2}, 1});
  EXPECT_EQ(first.size(), 11);
  for (const Coordinates& coordinates : try_all({shared, {1, 2}, 1})) first.push_back(coordinates);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 21);
}

TEST_F(Tuning, TheFinalTakesThoseNearTheBestButNoneThatIsWeaklyChecked) {
  Ranking standings(space(2), {}, 1);
  results::Row weak = fixtures::timed("t", 1e3);
  weak.weak = "a copy would pass";
  standings.note({0, 0}, weak);
  standings.note({0, 1}, fixtures::failed("t", Status::wrong));
  for (const std::uint32_t k : {2, 3, 4, 5})
    standings.note({0, k}, fixtures::timed("t", 1e5 + 6e3 * (5 - k)));
  EXPECT_EQ(standings.leaders(16, {}), (Places{{0, 5}, {0, 4}, {0, 3}}));
  EXPECT_EQ(standings.best_ns(), 1e5);
}

}  // namespace
}  // namespace gpuexp::tune
