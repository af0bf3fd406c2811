#include "init/variant_groups.h"

#include <algorithm>
#include <numeric>

#include "support/ranges.h"

namespace gpuexp::init {
namespace {

using Array = RecordedCall::Array;

bool are_alike(const Array& a, const Array& b) {
  return a.type == b.type && a.memory->size_bytes == b.memory->size_bytes &&
         (!a.is_variable || (b.is_variable && a.name == b.name));
}

bool has_other_constants(const RecordedCall& call, const RecordedCall& first) {
  return std::ranges::any_of(call.symbols, [&](const Array& symbol) {
    const auto same = std::ranges::find(first.symbols, symbol.name, &Array::name);
    return same != first.symbols.end() && same->memory->before != symbol.memory->before;
  });
}

// Tries to make a launch one more member of a group.
class Joining {
 public:
  Joining(VariantGroup& group, const RecordedCall& call, RecordedData& data)
      : group_(group), call_(call), data_(data) {}

  bool join() {
    if (std::ranges::none_of(first_.buffers, &Array::changed) || has_other_constants(call_, first_))
      return false;
    for (std::size_t k = 0; k < first_.buffers.size(); ++k) {
      if (first_.buffers[k].changed() && (group_.scratch.contains(k) || !match_output(k)) &&
          !match_scratch(k))
        return false;
    }
    std::vector<const Array*> buffers = group_.buffers;
    for (std::size_t own = 0; own < call_.buffers.size(); ++own) {
      if (indices_.contains(own)) continue;
      const Array& input = call_.buffers[own];
      if (is_an_answer(input)) return false;
      std::size_t k = 0;
      while (k < buffers.size() &&
             (is_taken(k) || buffers[k]->changed() || !are_alike(input, *buffers[k]) ||
              input.memory->before != buffers[k]->memory->before))
        ++k;
      if (input.changed() && k >= first_.buffers.size()) return false;
      if (input.changed()) scratch_.insert(k);
      if (k == buffers.size()) buffers.push_back(&input);
      indices_[own] = k;
    }
    const bool has_same_inputs = call_.buffers.size() == first_.buffers.size() &&
                                 std::ranges::all_of(indices_, [&](auto& each) {
                                   return each.second < first_.buffers.size();
                                 });
    if (!has_same_inputs && !is_rival_on_other_inputs()) return false;
    if (!scratch_.empty() && !(has_same_inputs && is_rival_apart_from_scratch())) return false;
    group_.scratch.merge(scratch_);
    for (const auto& [own, k] : indices_) member_.buffer_indices.push_back(k);
    group_.members.push_back(member_);
    group_.buffers = buffers;
    return true;
  }

 private:
  bool is_taken(std::size_t k) const {
    return std::ranges::any_of(indices_, [&](auto& each) { return each.second == k; });
  }

  // A launch that reads the answer, as one that copies it does, is a later step and no rival.
  bool is_an_answer(const Array& input) const {
    return std::ranges::any_of(first_.buffers, [&](const Array& output) {
      return output.changed() && output.memory->after == input.memory->before;
    });
  }

  // Any two kernels may fill a buffer with zeros, and one kernel on other data is another problem.
  bool is_rival_on_other_inputs() const {
    return member_.agrees && call_.kernel != first_.kernel &&
           std::ranges::any_of(first_.buffers, [&](const Array& output) {
             return output.changed() && !data_.expression_for(output.memory->after, *output.type);
           });
  }

  // A reduction may add up in its input, where its rival uses shared memory.
  bool match_scratch(std::size_t k) {
    const Array& input = first_.buffers[k];
    if (!input.may_read || (group_.members.size() > 1 && !group_.scratch.contains(k))) return false;
    for (std::size_t own = 0; own < call_.buffers.size(); ++own) {
      const Array& buffer = call_.buffers[own];
      if (indices_.contains(own) || !are_alike(buffer, input) ||
          buffer.memory->before != input.memory->before)
        continue;
      indices_[own] = k;
      scratch_.insert(k);
      return true;
    }
    return false;
  }

  // Scratch space is not checked, so it must be the varied input of a reduction, and no second
  // output. A later step may change its input too, but leaves the earlier step's output as it is.
  bool is_rival_apart_from_scratch() const {
    const bool changes_any = std::ranges::any_of(call_.buffers, &Array::changed);
    const auto is_constant = [&](const Array& array, const std::string& contents) {
      return data_.expression_for(contents, *array.type).has_value();
    };
    const auto is_reduced_to = [&](const Array& output) {
      return std::ranges::all_of(scratch_, [&](std::size_t k) {
        const Array& input = first_.buffers[k];
        return input.size() > output.size() && !is_constant(input, input.memory->before);
      });
    };
    return member_.agrees && std::ranges::any_of(indices_, [&](const auto& each) {
             const Array& output = first_.buffers[each.second];
             return output.changed() && (call_.buffers[each.first].changed() || !changes_any) &&
                    (!output.may_read || is_constant(output, output.memory->before)) &&
                    !is_constant(output, output.memory->after) && is_reduced_to(output);
           });
  }

  // Outputs need not start out equal, since the earlier kernel's results may still be in the
  // buffer.
  bool match_output(std::size_t k) {
    const Array& output = first_.buffers[k];
    const recording::Memory& answer = *output.memory;
    const bool has_input = !std::ranges::all_of(first_.buffers, &Array::changed);
    for (const bool must_agree : {true, false}) {
      for (std::size_t own = 0; own < call_.buffers.size(); ++own) {
        const Array& buffer = call_.buffers[own];
        const recording::Memory& memory = *buffer.memory;
        const auto starts_as = [&](const std::vector<Array>& inputs, const std::string& contents) {
          return std::ranges::any_of(inputs, [&](const Array& input) {
            return !input.changed() && input.memory->before == contents;
          });
        };
        const bool may_start_so = memory.before == answer.before || has_input || !buffer.may_read ||
                                  starts_as(call_.buffers, answer.before);
        if (indices_.contains(own) || !are_alike(buffer, output) || !buffer.may_write ||
            !may_start_so ||
            !(must_agree ? data_.are_close(memory.after, answer.after, *output.type)
                         : buffer.changed() && data_.nearly_agree(memory.after, answer.after,
                                                                  answer.before, *output.type)))
          continue;
        member_.works_in_place = buffer.may_read && starts_as(first_.buffers, memory.before) &&
                                 !starts_as(call_.buffers, memory.before);
        if ((member_.works_in_place && output.may_read) ||
            (!buffer.changed() && call_.buffers.size() != first_.buffers.size()))
          continue;
        member_.agrees &= must_agree;
        indices_[own] = k;
        return true;
      }
    }
    return false;
  }

  VariantGroup& group_;
  const RecordedCall& first_ = group_.first();
  const RecordedCall& call_;
  RecordedData& data_;
  VariantGroup::Member member_{&call_};
  std::map<std::size_t, std::size_t> indices_;  // from the launch's buffers to the group's
  std::set<std::size_t> scratch_;
};

std::pair<std::size_t, double> rank_of(const VariantGroup& group) {
  const Launch& launch = group.first().launched->launch;
  const bool has_output = std::ranges::any_of(group.first().buffers, &Array::changed);
  return {has_output ? group.members.size() : 0, 1.0 * volume(launch.grid) * volume(launch.block)};
}

}  // namespace

std::vector<VariantGroup> find_variant_groups(const std::vector<RecordedCall>& calls,
                                              RecordedData& data) {
  std::vector<VariantGroup> all;
  for (const RecordedCall& call : calls) {
    if (!call.gap.empty()) continue;
    const auto joins = [&](VariantGroup& group) { return Joining(group, call, data).join(); };
    if (std::ranges::any_of(all, joins)) continue;
    VariantGroup::Member first{&call, std::vector<std::size_t>(call.buffers.size())};
    std::iota(first.buffer_indices.begin(), first.buffer_indices.end(), 0);
    all.push_back({{std::move(first)}, collect(call.buffers, [](auto& each) { return &each; })});
  }
  std::map<std::string, const VariantGroup*> best;
  for (const VariantGroup& group : all) {
    for (const VariantGroup::Member& member : group.members) {
      const VariantGroup*& held = best[member.call->kernel];
      if (held == nullptr || rank_of(group) > rank_of(*held)) held = &group;
    }
  }
  std::vector<VariantGroup> kept;
  for (const VariantGroup& group : all) {
    if (std::ranges::any_of(best, [&](const auto& entry) { return entry.second == &group; }))
      kept.push_back(group);
  }
  return kept;
}

}  // namespace gpuexp::init
