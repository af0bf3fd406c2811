#include "measure/check/first_outputs.h"

#include <algorithm>

namespace gpuexp::measure {
namespace {

Regions checked_outputs(const Runnable& runnable, std::span<const Rule> rules) {
  Regions outputs = runnable.changes;
  std::erase_if(outputs,
                [&](std::size_t i) { return i >= rules.size() || rules[i].as == Rule::As::skip; });
  return outputs;
}

}  // namespace

double checksum_of_outputs(Runner& runner, const Runnable& runnable, std::span<const Rule> rules) {
  double sum = 0;
  for (const std::size_t i : checked_outputs(runnable, rules))
    sum += runner.device().tally(backend::Checksum{runner.workspace().live(i)}).sum;
  return sum;
}

FirstOutputs::FirstOutputs(Runner& runner, const Runnable& runnable, std::span<const Rule> rules)
    : checksum_(checksum_of_outputs(runner, runnable, rules)) {
  constexpr std::int64_t max_copied_elements = 1 << 20;
  for (const std::size_t i : checked_outputs(runnable, rules)) {
    const expr::View& live = runner.workspace().live(i);
    if (rules[i].as == Rule::As::elements && live.size <= max_copied_elements)
      copies_.try_emplace(i, runner.device(), copy_of(runner.device(), live), "its first output");
  }
}

bool FirstOutputs::are_repeated(Runner& runner, const Runnable& runnable,
                                std::span<const Rule> rules) {
  return checksum_of_outputs(runner, runnable, rules) == checksum_ ||
         std::ranges::all_of(checked_outputs(runnable, rules), [&](std::size_t i) {
           return copies_.contains(i) &&
                  copies_.at(i).accepts(runner.workspace().live(i), rules[i]);
         });
}

}  // namespace gpuexp::measure
