#include "measure/check/decision.h"

#include <gtest/gtest.h>

#include "core_types/to_string.h"
#include "support/text.h"

namespace gpuexp::measure {
namespace {

constexpr std::size_t a = 0;
constexpr std::size_t b = 1;
constexpr std::size_t c = 2;

// These comparisons stand for what the checker can find.
const Comparison exact{.max_error = 0};
const Comparison unanswered{.unanswered = {0}};
const Comparison weak{.max_error = 0, .weakness = Weakness{"a decoy passes"}};
const Comparison trivial{.max_error = 0, .weakness = Weakness{"all zeros", true}};
const Comparison differs{.wrong = "y[0] differs", .max_error = 1};

Comparison against(std::size_t rival, Comparison comparison) {
  comparison.against = rival;
  return comparison;
}

Comparison off_by(double atol) {
  return {.wrong = "y[0] differs",
          .needed_tolerance = NeededTolerance{.atol = atol, .may_be_rounding = atol < 0.1},
          .max_error = atol};
}

Observation seen(std::size_t variant, Check check, const Comparison& found,
                 std::size_t check_at = 0) {
  return {variant_at(variant),
          check,
          found.wrong ? Outcome::failed : Outcome::passed,
          {Status::wrong, found.wrong.value_or("")},
          found,
          check_at};
}
Observation first(std::size_t variant, const Comparison& found, std::size_t check_at = 0) {
  return seen(variant, Check::before_timing, found, check_at);
}
Observation again(std::size_t variant, const Comparison& found) {
  return seen(variant, Check::after_timing, found);
}
Observation anew(std::size_t variant, const Comparison& found) {
  return seen(variant, Check::new_inputs, found);
}
Observation fails(Owner owner, Status status, Check check = Check::execution,
                  std::size_t check_at = 0) {
  return {.subject = owner, .check = check, .failure = {status, "why"}, .check_at = check_at};
}
const Observation no_new_inputs{
    nobody, Check::new_inputs, Outcome::could_not_run, {.reason = "why"}};

Decisions decide_three(const Evidence& evidence) {
  const Task task{.variants = {{.name = "a", .rules = {{}}},
                               {.name = "b", .rules = {{}}},
                               {.name = "c", .rules = {{}}}},
                  .checks = {{.params = {{"n", 7}}}}};
  return decide(task, evidence);
}

// Gives one word for each variant.
std::string summary_of(const Evidence& evidence) {
  std::vector<std::string> words;
  for (const Decision& decision : decide_three(evidence).variants) {
    words.emplace_back(decision.status != Status::ok ? name_of(decision.status)
                       : decision.weakness           ? "weak"
                       : decision.checked            ? "passed"
                       : decision.needs_check        ? "unconfirmed"
                                                     : "unchecked");
  }
  return join(words, " ");
}

TEST(Deciding, EachVariantGetsWhatItsEvidenceEarns) {
  struct Row {
    const char* about;
    Evidence evidence;
    const char* expected;
  };
  const std::vector<Row> table{
      {"no evidence", {}, "unchecked unchecked unchecked"},
      {"a reference", {first(a, exact), first(b, differs), first(c, weak)}, "passed wrong weak"},
      {"nothing to compare",
       {first(a, {}), first(b, unanswered)},
       "unconfirmed unconfirmed unchecked"},
      {"a rival confirms the baseline",
       {first(a, unanswered), first(b, against(a, exact))},
       "passed passed unchecked"},
      {"a rival disputes it",
       {first(a, unanswered), first(b, against(a, differs))},
       "unconfirmed wrong unchecked"},
      {"weak support", {first(a, unanswered), first(b, against(a, weak))}, "weak weak unchecked"},
      {"strong support outweighs weak",
       {first(a, unanswered), first(b, against(a, weak)), first(c, against(a, exact))},
       "passed weak passed"},
      {"no variant confirms itself",
       {first(a, unanswered), again(a, against(a, exact)), anew(a, against(a, exact))},
       "unconfirmed unchecked unchecked"},
      {"a dispute on new inputs",
       {first(a, unanswered), first(b, against(a, exact)), anew(b, against(a, differs))},
       "unconfirmed wrong unchecked"},
      {"a third variant settles it",
       {first(a, unanswered), first(b, against(a, exact)), first(c, against(a, exact)),
        anew(b, against(a, differs)), anew(c, against(a, exact))},
       "passed wrong passed"},
      {"wrong after timing", {first(a, exact), again(a, differs)}, "wrong unchecked unchecked"},
      {"a check that cannot run",
       {first(a, exact), first(b, exact), anew(a, exact), no_new_inputs},
       "passed weak unchecked"},
      {"the first failure counts",
       {fails(variant_at(a), Status::timeout, Check::crash), fails(nobody, Status::skipped)},
       "timeout skipped skipped"},
      {"setup fails all",
       {fails(variant_at(b), Status::compile_error), fails(setup_steps, Status::crashed)},
       "crashed compile_error crashed"},
      {"the reference fails none",
       {fails(reference_steps, Status::crashed), first(a, unanswered)},
       "unconfirmed unchecked unchecked"},
      {"a failed reference leaves all weak",
       {fails(reference_steps, Status::crashed), first(a, unanswered), first(b, against(a, exact)),
        first(c, exact)},
       "weak weak weak"},
      {"a skipped reference leaves weak those that needed it",
       {fails(reference_steps, Status::skipped), first(a, unanswered), first(b, against(a, exact)),
        first(c, exact)},
       "weak weak passed"},
      {"after a crash that is traced to none, none passes",
       {fails(several_variants, Status::crashed, Check::crash), first(a, exact)},
       "weak unchecked unchecked"},
      {"a batch's timeout that does not recur is no variant's fault",
       {fails(several_variants, Status::timeout, Check::crash), first(a, exact)},
       "passed unchecked unchecked"},
      {"wrong at check_at",
       {first(a, exact), first(b, exact), first(a, exact, 1), first(b, differs, 1)},
       "passed wrong unchecked"},
      {"a crash at check_at",
       {fails(variant_at(a), Status::crashed, Check::crash, 1)},
       "wrong unchecked unchecked"},
      {"skipped at check_at",
       {first(a, exact), fails(variant_at(a), Status::skipped, Check::execution, 1)},
       "weak unchecked unchecked"},
      {"check_at makes up for trivial data only",
       {first(a, trivial), first(b, weak), first(c, trivial), first(a, exact, 1),
        first(b, exact, 1), first(c, trivial, 1)},
       "passed weak weak"},
      {"a dispute at check_at",
       {first(a, unanswered), first(b, against(a, exact)), first(a, unanswered, 1),
        first(b, against(a, differs), 1)},
       "unconfirmed wrong unchecked"},
      {"no answer at check_at",
       {first(a, exact), first(a, unanswered, 1)},
       "weak unchecked unchecked"},
      {"a race",
       {first(a, exact), seen(a, Check::inspection, differs)},
       "wrong unchecked unchecked"},
  };
  for (const Row& row : table) EXPECT_EQ(summary_of(row.evidence), row.expected) << row.about;
}

TEST(Deciding, HostCodeMustMeetAnAnswerOnInputsThatDiffer) {
  const auto with = [](Observation observation, auto member, auto value) {
    observation.*member = value;
    return observation;
  };
  const Observation repeated = with(anew(a, exact), &Observation::inputs_differed, false);
  const Observation scaled_and_different =
      with(anew(a, differs), &Observation::outcome, Outcome::inconclusive);
  const Observation no_replay_check = with(no_new_inputs, &Observation::check, Check::replay);
  struct Row {
    Evidence later;
    bool host_code_passes;
  };
  const std::vector<Row> table{{{anew(a, exact)}, true},
                               {{repeated}, false},
                               {{anew(a, unanswered)}, false},
                               {{anew(a, unanswered), anew(b, against(a, exact))}, true},
                               {{repeated, scaled_and_different}, false},
                               {{anew(a, exact), no_replay_check}, false}};
  for (const Row& row : table) {
    Evidence evidence{first(a, exact), again(a, exact)};
    evidence.insert(evidence.end(), row.later.begin(), row.later.end());
    for (const bool runs_host_code : {false, true}) {
      const Task task{
          .variants = {{.steps = {.traits = {runs_host_code}}, .rules = {{}}}, {.rules = {{}}}}};
      const Decision decision = decide(task, evidence).variants[a];
      EXPECT_EQ(decision.checked && !decision.weakness, !runs_host_code || row.host_code_passes)
          << "row " << &row - table.data();
    }
  }
}

TEST(Deciding, AReasonSaysWhichCheckFailedAndWhere) {
  const Observation located{
      variant_at(a), Check::fault_location, Outcome::failed, {.reason = "k.cu:3 reads x[9]"}};
  const std::vector<std::pair<Evidence, std::string>> table{
      {{first(a, differs)}, "y[0] differs"},
      {{first(a, exact), first(a, differs, 1)}, "at n = 7: y[0] differs"},
      {{fails(variant_at(a), Status::timeout, Check::crash, 1)}, "at n = 7: why"},
      {{fails(setup_steps, Status::crashed)}, "setup: why"},
      {{first(a, differs), located, located}, "y[0] differs; k.cu:3 reads x[9]"},
      {{first(a, off_by(0.015)), anew(a, off_by(0.025))},
       "y[0] differs; the largest error is 0.025, and if that is only rounding, `atol: 0.03` would "
       "pass, written inside `check: {BUFFER: {...}}`"},
  };
  for (const auto& [evidence, reason] : table)
    EXPECT_EQ(decide_three(evidence).variants[a].reason, reason);
}

TEST(Deciding, AFailedReferenceIsSaidButASkippedOneHasNotFailed) {
  const Decisions failed =
      decide_three({fails(reference_steps, Status::timeout), first(a, unanswered)});
  EXPECT_TRUE(failed.reference_failed);
  ASSERT_EQ(failed.variants[a].notes.size(), 1);
  EXPECT_TRUE(failed.variants[a].notes[0].ends_with("(timeout): why"));
  EXPECT_TRUE(
      decide_three({fails(reference_steps, Status::wrong, Check::execution, 1)}).reference_failed);
  EXPECT_FALSE(decide_three({fails(reference_steps, Status::skipped)}).reference_failed);
}

}  // namespace
}  // namespace gpuexp::measure
