#include "tune/tuner.h"

#include "fixtures/runs.h"
#include "plan/planning.h"
#include "results/screening.h"

namespace gpuexp::tune {
namespace {

using Names = std::multiset<std::string>;

// Compiles nothing. Member `t.p=K` takes K times 10 µs, unless `change_row` says otherwise.
class FakeContext final : public TuningContext {
 public:
  explicit FakeContext(plan::Plan plan) : plan_(std::move(plan)) {}

  const plan::Plan& plan() const override { return plan_; }
  Timer timer() override { return {}; }
  std::size_t workers() const override { return 2; }
  std::vector<std::string> identities_of_members(std::size_t, plan::Point batch) override {
    std::vector<std::string> identities;
    identities.reserve(batch.variants.size());
    for (const auto& variant : batch.variants) identities.push_back(identity_of(variant.name));
    return identities;
  }
  void add_to_identity(std::size_t, const std::string&) override {}
  void remove_changed(std::size_t, results::Dependencies& all) override { all.erase(edited); }

  PendingPoint start_compiling(plan::Point point) override {
    return {std::make_shared<plan::Point>(std::move(point)),
            std::async(std::launch::deferred, [] { return compile::Modules(); })};
  }

  void measure(std::size_t, std::span<const PendingPoint> points,
               const Finished& finished) override {
    for (std::size_t k = points.size(); k-- > 0;) finished(k, result_of(*points[k].point));
  }

  void save(const results::ScreeningRecord& record) override { saved.add(record); }
  void save_final(const plan::Point& /*planned*/, results::Point point) override {
    final = std::move(point);
  }

  std::function<void(results::Row&, bool in_final)> change_row = [](results::Row&, bool) {};
  std::string edited;  // the member whose settings, or the header whose text, has changed
  Names screened;
  std::set<std::string> baselines;  // of the batches that timed something
  results::ScreeningMerger saved;
  std::optional<results::Point> final;

 private:
  std::string identity_of(const std::string& name) const { return name == edited ? "new" : name; }

  results::Point result_of(const plan::Point& point) {
    results::Point result{.experiment = point.experiment, .dependencies = {{"even.h", {}}}};
    for (const plan::Variant& variant : point.variants) {
      const std::int64_t p =
          variant.params.empty() ? 1000 : std::get<std::int64_t>(variant.params[0].second);
      results::Row& row = result.rows.emplace_back(fixtures::timed(variant.name, 1e4 * p));
      row.family = variant.family;
      row.params = variant.params;
      change_row(row, !point.is_screening_batch);
      if (!point.is_screening_batch || !variant.is_timed) continue;
      row.screening = {identity_of(row.name), p % 2 == 0 ? "even.h" : ""};
      screened.insert(row.name);
      baselines.insert(point.baseline);
    }
    return result;
  }

  plan::Plan plan_;
};

class TuningAPoint : public plan::Planning {
 protected:
  FakeContext context() {
    options_.screens_large_families = true;
    return FakeContext(
        plan("variants: {plain: k, t: {kernel: k, params: {p: {from: 1, to: 100, step: 1}}}}"));
  }

  static void run(Tuner tuner) {
    tuner.run([](std::size_t, std::size_t) {});
  }

  static Names members(int first, int last, int step = 1) {
    Names names;
    for (int p = first; p <= last; p += step) names.insert("t.p=" + std::to_string(p));
    return names;
  }

  static std::string finalists(const FakeContext& tuned) {
    std::vector<std::string> names;
    for (const results::Row& row : tuned.final.value().rows)
      names.push_back(row.name + (row.status == Status::ok ? "" : "!"));
    return join(names, " ");
  }
};

TEST_F(TuningAPoint, EachMemberIsScreenedOnceAndTheBestMeetTheBaseline) {
  FakeContext tuned = context();
  run({tuned, 0, {}});
  EXPECT_EQ(tuned.screened, members(1, 100));
  EXPECT_EQ(std::move(tuned.saved).merged().screening.rows.size(), 100);
  EXPECT_EQ(finalists(tuned), "plain t.p=1 t.p=2");
  EXPECT_TRUE(tuned.final->dependencies.contains("even.h"));
}

TEST_F(TuningAPoint, ShardsShareTheMembersAndHoldNoFinal) {
  FakeContext tuned = context();
  for (const std::size_t shard : {0, 1, 2}) run({tuned, 0, {shard, 3}});
  EXPECT_EQ(tuned.screened, members(1, 100));
  EXPECT_EQ(std::move(tuned.saved).merged().screening.shards_done.size(), 3);
  EXPECT_FALSE(tuned.final);
}

TEST_F(TuningAPoint, ResumingScreensOnlyTheMembersThatChanged) {
  FakeContext before = context();
  run({before, 0, {}});
  const results::ScreeningRecord saved = std::move(before.saved).merged();
  for (const auto& [edited, expected] : std::map<std::string, Names>{
           {"nothing", {}}, {"t.p=7", members(7, 7)}, {"even.h", members(2, 100, 2)}}) {
    FakeContext after = context();
    after.edited = edited;
    Tuner tuner(after, 0, {});
    results::ScreeningRecord earlier = saved;
    ASSERT_TRUE(tuner.resume(earlier));
    EXPECT_EQ(earlier.screening.rows.size(), 100 - expected.size());
    run(tuner);
    EXPECT_EQ(after.screened, expected);
    EXPECT_EQ(finalists(after), finalists(before));
  }
}

TEST_F(TuningAPoint, FinalistsThatFailMakeWayForTheNextAndStayInTheResult) {
  FakeContext tuned = context();
  tuned.change_row = [](results::Row& row, bool in_final) {
    if (in_final && members(1, 2).contains(row.name)) row.status = Status::wrong;
  };
  run({tuned, 0, {}});
  EXPECT_EQ(finalists(tuned), "plain t.p=3 t.p=4 t.p=1! t.p=2!");
}

TEST_F(TuningAPoint, ManyTiedMembersAreScreenedTogetherOnceMore) {
  FakeContext tuned = context();
  tuned.change_row = [](results::Row& row, bool) {
    if (members(1, 20).contains(row.name)) row.samples_ns.assign(16, 1e4);
  };
  run({tuned, 0, {}});
  Names expected = members(1, 100);
  expected.merge(members(1, 20));
  EXPECT_EQ(tuned.screened, expected);
  EXPECT_EQ(tuned.final.value().rows.size(), 1 + 16);
}

TEST_F(TuningAPoint, OneMemberStandsInForASkippedBaselineInEveryBatch) {
  FakeContext tuned = context();
  tuned.change_row = [](results::Row& row, bool) {
    if (row.name == "plain" || row.name == "t.p=1") row.status = Status::skipped;
  };
  run({tuned, 0, {}});
  EXPECT_EQ(tuned.baselines, std::set<std::string>{"t.p=2"});
}

}  // namespace
}  // namespace gpuexp::tune
