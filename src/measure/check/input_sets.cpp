#include "measure/check/input_sets.h"

#include <algorithm>

namespace gpuexp::measure {
namespace {

// Each set has a factor of its own. The first is a half, which is exact in every floating type.
double factor_for(int input_set) { return input_set == 0 ? 1 : (15.0 + input_set) / 32; }

}  // namespace

void InputSets::fill(int input_set) {
  runner_.workspace().switch_inputs(input_set);
  runner_.workspace().scale_inputs(scaled_before_setup_, factor_for(input_set));
}

const InputChanges& InputSets::switch_to(int input_set) {
  const Task& task = runner_.task();
  Workspace& workspace = runner_.workspace();
  changes_ = {input_set,
              {},
              scaled_before_setup_,
              !scaled_after_setup_.empty() || scales_beside_new_inputs_};
  changes_.scaled.insert(scaled_after_setup_.begin(), scaled_after_setup_.end());
  if (changes_.scaled.empty() && !task.setup.traits.runs_host_code &&
      std::ranges::none_of(task.buffers, is_random, &Buffer::init) &&
      std::ranges::none_of(task.symbols, is_random, &Symbol::init))
    return changes_;
  if (first_checksums_.empty()) first_checksums_ = workspace.checksums_of_inputs();
  fill(input_set);
  if (setup_ != nullptr) runner_.run_setup(*setup_, input_set);
  workspace.scale_inputs(scaled_after_setup_, factor_for(input_set));
  const std::vector<double> checksums = workspace.checksums_of_inputs();
  for (std::size_t i = 0; i < first_checksums_.size(); ++i) {
    if (checksums[i] != first_checksums_[i]) changes_.changed.insert(i);
  }
  return changes_;
}

// A buffer that starts as one value and is written, such as a counter, is no input.
Regions InputSets::inputs_of(const Runnable& runnable) const {
  const std::vector<expr::View> starts = runner_.workspace().starting_buffers();
  Regions inputs = runnable.uses;
  std::erase_if(inputs, [&](std::size_t i) {
    if (starts[i].size == 0) return true;
    if (!runnable.changes.contains(i) || changes_.changed.contains(i)) return false;
    const backend::Tally values = runner_.device().tally(backend::Summarise{starts[i]});
    return values.min == values.max;
  });
  return inputs;
}

bool InputSets::are_new_for(const Runnable& runnable) const {
  const Regions inputs = inputs_of(runnable);
  return inputs.empty() || std::ranges::any_of(changes_.changed, [&](std::size_t i) {
           return inputs.contains(i) || i >= runner_.task().buffers.size();
         });
}

// A table that only some variants read, such as twiddle factors, must keep its values, or right
// variants would disagree. So once a variant has some new input, only data that all of them share,
// and that is random or comes from a file or from `setup`, is scaled.
bool InputSets::scale_what_repeats(std::span<const Runnable* const> users, bool also_new_ones) {
  const std::vector<Buffer>& buffers = runner_.task().buffers;
  for (const Runnable* user : users) {
    if (!user->traits.runs_host_code || !user->owner.is_variant()) continue;
    const bool has_new_input = are_new_for(*user);
    for (const std::size_t own : inputs_of(*user)) {
      const std::size_t i = declared_index(buffers, own);
      const auto is_it = [&](std::size_t used) { return declared_index(buffers, used) == i; };
      const bool is_new = changes_.changed.contains(i);
      if ((is_new && !also_new_ones) || !is_floating(buffers[i].type)) continue;
      const bool is_shared = std::ranges::all_of(
          users, [&](const Runnable* each) { return std::ranges::any_of(each->uses, is_it); });
      const auto& init = buffers[i].init;
      const bool is_from_setup = !init || runner_.workspace().was_set_up(i);
      if (has_new_input &&
          !(is_shared && (is_new || is_from_setup || std::holds_alternative<DataFile>(*init))))
        continue;
      scales_beside_new_inputs_ |= has_new_input;
      (is_from_setup ? scaled_after_setup_ : scaled_before_setup_).insert(i);
    }
  }
  // What `setup` derives from scaled inputs changes by itself.
  if (!scaled_before_setup_.empty()) scaled_after_setup_.clear();
  return !scaled_before_setup_.empty() || !scaled_after_setup_.empty();
}

// Running `setup` again might give other results, so with one the inputs are only scaled.
void InputSets::with_other_inputs(const std::function<void()>& run) {
  Workspace& workspace = runner_.workspace();
  const bool refills = setup_ == nullptr && !changes_.changed.empty();
  if (refills) fill(0);
  workspace.restore();
  const std::vector<expr::View> starts = workspace.starting_buffers();
  for (std::size_t i = 0; i < starts.size() && !refills; ++i) {
    if (starts[i].size == 0 || !is_floating(starts[i].type)) continue;
    runner_.device().enqueue(backend::Convert{workspace.live(i), starts[i], 0.375});
    workspace.mark_changed({i});
  }
  const auto switch_back = [&] {
    workspace.find_changes();
    if (refills) fill(changes_.input_set);
  };
  try {
    run();
  } catch (const backend::Unsupported&) {
    switch_back();
    throw;
  }
  switch_back();
}

}  // namespace gpuexp::measure
