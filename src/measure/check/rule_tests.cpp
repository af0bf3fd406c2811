#include "measure/check/rule_tests.h"

#include <fmt/core.h>

#include "measure/check/snapshot.h"

namespace gpuexp::measure {
namespace {

struct TestDecoy {
  std::string name;
  backend::Pass write;
};

// A shifted output is no decoy here, because it is as good a sample of a distribution.
std::vector<TestDecoy> decoys_for_test(Runner& runner, const Runnable& runnable,
                                       std::size_t buffer) {
  Workspace& workspace = runner.workspace();
  const expr::View& live = workspace.live(buffer);
  const auto range_of = [&](const expr::View& view) {
    return runner.device().tally(backend::Summarise{view});
  };
  std::vector<TestDecoy> decoys{{"a buffer of zeros", backend::FillPattern{bytes_of(live), 0}}};
  const expr::View tail{bytes_of(live).data + live.size / 2 * size_of(live.type), live.type,
                        live.size - live.size / 2};
  if (const backend::Tally values = range_of(tail); values.min != 0 || values.max != 0)
    decoys.push_back({"zeros in its second half", backend::FillPattern{bytes_of(tail), 0}});
  const backend::Tally own = range_of(live);
  for (const std::size_t i : runnable.uses) {
    if (workspace.is_output(i)) continue;
    const expr::View& start = workspace.start(i);
    if (start.type != live.type || start.size != live.size) continue;
    // The test may use integers as indices, which must stay in range.
    if (const backend::Tally values = range_of(start);
        !is_floating(live.type) && (values.min < own.min || values.max > own.max))
      continue;
    decoys.push_back({i == buffer ? "its starting contents" : "a copy of " + workspace.name(i),
                      backend::Copy{bytes_of(live), bytes_of(start)}});
  }
  return decoys;
}

std::optional<bool> truth_of(Runner& runner, const Snapshot& results, Runnable& test,
                             const std::optional<backend::Pass>& write_decoy = {}) {
  results.around([&] {
    if (write_decoy) runner.device().enqueue(*write_decoy);
    runner.run_untimed(test);
    runner.check_guard_zones(test.owner);
  });
  return test.steps.front()->truth();
}

// An exception refuses a decoy too.
bool accepts_decoy(Runner& runner, const Snapshot& results, Runnable& test,
                   const backend::Pass& write) try {
  return truth_of(runner, results, test, write).value_or(false);
} catch (const backend::Unsupported&) {
  return false;
}

}  // namespace

bool passes_with(const expr::View& contents, Runner& runner, const Runnable& runnable,
                 std::size_t buffer, Runnable& test) {
  return accepts_decoy(
      runner, Snapshot(runner, runnable.changes), test,
      backend::Copy{bytes_of(runner.workspace().live(buffer)), bytes_of(contents)});
}

Comparison run_test(Runner& runner, const Runnable& runnable, std::size_t buffer, Runnable& test,
                    bool with_decoys) {
  const std::string& name = runner.workspace().name(buffer);
  const Snapshot results(runner, runnable.changes);
  const std::optional<bool> truth = truth_of(runner, results, test);
  if (!truth) {
    const std::string advice =
        test.traits.needs_interpreter
            ? fmt::format("make it a comparison, such as `torch.allclose({}, EXPECTED)`", name)
            : "make the function return a bool, or if it computes the answer, move it to "
              "`reference: {cpu: FUNCTION}`";
    throw backend::Unsupported(Failure{
        Status::wrong, fmt::format("the test of {} under `check` gives neither true nor false; {}",
                                   name, advice)});
  }
  if (!*truth)
    return {.wrong =
                fmt::format("{} fails its test: the code under `check` gives false for it", name)};
  if (!with_decoys) return {.is_tested = true};
  for (const TestDecoy& decoy : decoys_for_test(runner, runnable, buffer)) {
    if (!accepts_decoy(runner, results, test, decoy.write)) continue;
    return {.is_tested = true,
            .weakness = Weakness{fmt::format("the test of {} passes with {} too; make its `python` "
                                             "or `cpu` under `check` stricter, or use other inputs",
                                             name, decoy.name),
                                 /*of_data=*/true}};
  }
  return {.is_tested = true};
}

}  // namespace gpuexp::measure
