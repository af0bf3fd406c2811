#include "measure/check/rounding.h"

#include <algorithm>
#include <array>

#include "measure/check/snapshot.h"

namespace gpuexp::measure {
namespace {

// Right kernels take 8-bit inputs exactly, and compute in a wider type.
double epsilon_to_nudge(ElementType type) {
  return is_floating(type) && size_of(type) > 1 ? epsilon_of(type) : 0;
}

void make_inputs(OtherInputs inputs, Runner& runner, const OwnBuffers& of_variant) {
  Workspace& workspace = runner.workspace();
  workspace.restore();
  const std::vector<Buffer>& buffers = runner.task().buffers;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (workspace.is_output(i)) continue;
    const std::size_t declared = declared_index(buffers, i);
    const std::size_t own = of_variant[declared];
    if (own != i) runner.device().enqueue(backend::Import{workspace.live(i), workspace.start(own)});
    if (inputs.redrawn == declared) {
      constexpr int input_set = 100;  // no check uses this one
      fill(runner.device(), workspace.live(i), for_input_set(*buffers[declared].init, input_set),
           workspace.starting_buffers());
    }
    const double epsilon = epsilon_to_nudge(buffers[own].type);
    if (!inputs.are_nudged || epsilon == 0 || epsilon_to_nudge(buffers[i].type) == 0) continue;
    runner.device().enqueue(backend::Nudge{
        workspace.live(i), std::max(epsilon, epsilon_of(buffers[i].type)), expr::mix(declared)});
  }
}

}  // namespace

bool has_converted_inputs(Runner& runner, const Runnable& variant) {
  return std::ranges::any_of(variant.uses, [&](std::size_t i) {
    return runner.task().buffers[i].converted_from && !runner.workspace().is_output(i);
  });
}

Answer* answer_for(OtherInputs inputs, Runner& runner, const Runnable& variant, Answer& answer,
                   const std::function<Array()>& compute) {
  const Task& task = runner.task();
  const OwnBuffers& own = task.variants[variant.owner.variant].buffers;
  std::vector<ElementType> types(task.buffers.size());
  for (std::size_t k = 0; k < types.size(); ++k) types[k] = task.buffers[own[k]].type;
  if (answer.others.types != types) answer.others = {types};
  const auto [found, is_new] = answer.others.answers.try_emplace(inputs);
  std::unique_ptr<Answer>& other = found->second;
  if (!is_new) return other.get();
  try {
    Snapshot(runner, variant.changes).around([&] {
      try {
        make_inputs(inputs, runner, own);
        other = std::make_unique<Answer>(runner.device(), compute(), answer.source());
      } catch (const BadElement& error) {
        throw backend::Unsupported(error.problem());
      }
    });
  } catch (const backend::Unsupported&) {
    return nullptr;
  }
  return other.get();
}

// The first three limits are in units of the noise. On the operators that they were chosen with,
// right variants reach 6, 1.5 and 0.4.
bool is_within_rounding(backend::Device& device, const expr::View& actual, Answer& answer,
                        const expr::View& nudged, const Rule& rule) {
  constexpr double max_of_element = 16, max_of_group = 3, max_of_all = 1.2;
  constexpr double max_bias = 0.01;  // rounding errors of many elements cancel in their norm
  constexpr std::int64_t many = 256;
  const expr::View& expected = answer.view();
  const backend::Noise noise{expected, nudged,
                             std::max(epsilon_of(actual.type), epsilon_of(expected.type))};
  const auto found = device.tally_each(std::array<backend::Pass, 3>{
      backend::NoiseOfSmall{noise}, backend::Squares{{}, actual}, backend::Squares{{}, expected}});
  if (actual.size >= many && std::fabs(std::sqrt(found[1].sum / found[2].sum) - 1) > max_bias)
    return false;
  const backend::Tally& small = found[0];
  const backend::Tally groups = device.tally(
      backend::ErrorInNoise{actual,
                            noise,
                            small.count > 0 ? std::min(small.sum / small.count, 1.0) : 1,
                            {rule.rtol, answer.absolute_tolerance(rule), rule.nan_ok},
                            max_of_element});
  return groups.max <= max_of_group && groups.sum <= max_of_all * groups.count;
}

}  // namespace gpuexp::measure
