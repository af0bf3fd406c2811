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

}  // namespace

Comparison run_test(Runner& runner, const Runnable& runnable, std::size_t buffer, Runnable& test,
                    bool with_decoys) {
  const std::string& name = runner.workspace().name(buffer);
  const Snapshot results(runner, runnable.changes);
  const auto passes = [&](const TestDecoy* decoy) {
    results.around([&] {
      if (decoy != nullptr) runner.device().enqueue(decoy->write);
      runner.run_untimed(test);
      runner.check_guard_zones(test.owner);
    });
    return test.steps.front()->truth();
  };
  const std::optional<bool> truth = passes(nullptr);
  if (!truth) {
    throw backend::Unsupported(Failure{
        Status::wrong,
        fmt::format("the test of {} gives neither true nor false; in Python, compare a figure with "
                    "its limit, and in C++, return a bool",
                    name)});
  }
  if (!*truth) return {.wrong = fmt::format("{} fails its test", name)};
  if (!with_decoys) return {.is_tested = true};
  for (const TestDecoy& decoy : decoys_for_test(runner, runnable, buffer)) {
    try {
      if (!passes(&decoy).value_or(false)) continue;
    } catch (const backend::Unsupported&) {  // an exception refuses the decoy too
      continue;
    }
    return {
        .is_tested = true,
        .weakness = Weakness{
            fmt::format("the test of {} passes with {} too; make it test more, or use other inputs",
                        name, decoy.name),
            /*of_data=*/true}};
  }
  return {.is_tested = true};
}

}  // namespace gpuexp::measure
