#include "cli/head_starts.h"

#include "backend/select.h"
#include "cli/planning.h"
#include "compile/bind.h"
#include "compile/compile.h"
#include "measure/runner.h"
#include "support/hash.h"

namespace gpuexp::cli {
namespace {

// Returns what the variant leaves in the buffer, if that starts as `contents`.
std::string run_from(std::string contents, std::size_t buffer, std::size_t variant,
                     measure::Runner& runner) {
  measure::Workspace& workspace = runner.workspace();
  measure::Runnable runnable =
      runner.load(measure::variant_at(variant), runner.task().variants[variant].steps);
  workspace.restore();
  runner.device().transfer(workspace.live(buffer).data, contents.data(), std::ssize(contents));
  runner.run_untimed(runnable);
  runner.device().transfer(contents.data(), workspace.live(buffer).data, std::ssize(contents));
  workspace.find_changes();
  return contents;
}

// Inverts each element's bits, but clears one of a float's exponent, so that it is no NaN.
std::string far_from(std::string elements, std::size_t size) {
  for (std::size_t at = 0; at < elements.size(); ++at)
    elements[at] = static_cast<char>(~elements[at] & (at % size == size - 1 ? 0xDF : 0xFF));
  return elements;
}

// Returns contents that are far from the answer, but as before wherever a variant skips them. If
// what a variant writes depends on the start, it reads the buffer after all, and nothing changes.
std::string start_for(const std::string& before, const std::string& answer, std::size_t buffer,
                      measure::Runner& runner) {
  const std::size_t size = size_of(runner.task().buffers[buffer].type);
  const std::string inverted = far_from(answer, size);
  std::string start = inverted;
  for (std::size_t variant = 0; variant < runner.task().variants.size(); ++variant) {
    const std::string usual = run_from(before, buffer, variant, runner);
    const std::string left = run_from(inverted, buffer, variant, runner);
    for (std::size_t at = 0; at < left.size(); at += size) {
      const auto are_equal = [&](const std::string& a, const std::string& b) {
        return a.compare(at, size, b, at, size) == 0;
      };
      if (are_equal(left, usual)) continue;
      if (!are_equal(left, inverted) || !are_equal(usual, before)) return before;
      start.replace(at, size, before, at, size);
    }
  }
  return start;
}

}  // namespace

void remove_head_starts(const init::RecordedProgram::Written& written,
                        recording::Recording& recording) try {
  if (written.head_starts.empty()) return;
  const auto [backend, numbers] = backend::select(backend::Choice::parse("auto"));
  const Planner planner(written.text);
  const plan::Plan plan = planner(backend.describe(numbers.front()));
  const compile::Modules modules = compile::compile_modules(plan);
  const auto device = backend.open(numbers.front());
  for (const init::HeadStart& each : written.head_starts) {
    const Task task = compile::bind(plan.point(each.experiment), modules);
    measure::Runner runner(*device, task, [](const measure::Activity&) {}, /*guarded=*/true);
    const std::size_t size = runner.workspace().live(each.buffer).size_bytes();
    const std::string before = read_file(recording.folder / each.memory->before, size);
    const std::string start = start_for(
        before, read_file(recording.folder / each.memory->after, size), each.buffer, runner);
    if (start == before) continue;
    write_file(recording.folder / hash_of(start), start);
    recording.starts[each.memory] = hash_of(start);
  }
} catch (const backend::Crash&) {  // a kernel reads the buffer in a way that its source hides
  recording.starts.clear();
} catch (const backend::Unsupported&) {  // a variant cannot run here, as its row will say
  recording.starts.clear();
}

}  // namespace gpuexp::cli
