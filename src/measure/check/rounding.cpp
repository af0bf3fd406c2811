#include "measure/check/rounding.h"

#include "measure/check/snapshot.h"

namespace gpuexp::measure {
namespace {

// Right kernels take 8-bit inputs exactly, and compute in a wider type.
double epsilon_to_nudge(ElementType type) {
  return is_floating(type) && size_of(type) > 1 ? epsilon_of(type) : 0;
}

void nudge_inputs(Runner& runner, const std::vector<double>& epsilons) {
  Workspace& workspace = runner.workspace();
  workspace.restore();
  const std::vector<Buffer>& buffers = runner.task().buffers;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const double own = epsilon_to_nudge(buffers[i].type);
    if (own == 0 || workspace.is_output(i)) continue;
    const std::size_t declared = declared_index(buffers, i);
    runner.device().enqueue(
        backend::Nudge{workspace.live(i), std::max(own, epsilons[declared]), expr::mix(declared)});
  }
}

}  // namespace

const expr::View* NudgedAnswer::get(Runner& runner, const Runnable& variant,
                                    const Compute& compute) {
  const Task& task = runner.task();
  std::vector<double> epsilons;
  for (std::size_t k = 0; k < task.buffers.size() && !task.buffers[k].converted_from; ++k) {
    const std::size_t own = task.variants[variant.owner.variant].buffers[k];
    epsilons.push_back(epsilon_to_nudge(task.buffers[own].type));
  }
  if (epsilons_ != epsilons) {
    epsilons_ = epsilons;
    answer_.reset();
    try {
      Snapshot(runner, variant.changes).around([&] {
        nudge_inputs(runner, epsilons);
        try {
          answer_ = compute();
        } catch (const BadElement& error) {
          throw backend::Unsupported(error.problem());
        }
      });
    } catch (const backend::Unsupported&) {
      return nullptr;
    }
  }
  return answer_ ? &answer_->view : nullptr;
}

}  // namespace gpuexp::measure
