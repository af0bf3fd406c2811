#include "init/variant_groups.h"

#include <algorithm>
#include <numeric>

namespace gpuexp::init {
namespace {

using Array = RecordedCall::Array;

// Outputs need not start out equal, since the earlier kernel's results may still be in the buffer.
bool matches_buffer(const Array& own, const Array& first, bool may_overwrite, RecordedData& data) {
  if (own.type != first.type || own.memory->size_bytes != first.memory->size_bytes) return false;
  if (own.is_variable && (!first.is_variable || own.name != first.name)) return false;
  const bool starts_alike = own.memory->before == first.memory->before;
  if (!first.changed()) return starts_alike && !own.changed();
  return own.may_write && (starts_alike || may_overwrite) &&
         data.are_close(own.memory->after, first.memory->after, *own.type);
}

std::optional<VariantGroup::Member> as_member_of(const RecordedCall& first,
                                                 const RecordedCall& call, RecordedData& data) {
  if (call.buffers.size() != first.buffers.size() ||
      std::ranges::none_of(first.buffers, &Array::changed))
    return std::nullopt;
  for (const Array& symbol : call.symbols) {
    const auto same = std::ranges::find(first.symbols, symbol.name, &Array::name);
    if (same != first.symbols.end() && same->memory->before != symbol.memory->before)
      return std::nullopt;
  }
  const bool has_input = !std::ranges::all_of(first.buffers, &Array::changed);
  VariantGroup::Member member{&call};
  for (const Array& own : call.buffers) {
    std::size_t index = 0;
    while (index < first.buffers.size() &&
           (std::ranges::count(member.buffer_indices, index) > 0 ||
            !matches_buffer(own, first.buffers[index], has_input || !own.may_read, data)))
      ++index;
    if (index == first.buffers.size()) return std::nullopt;
    member.buffer_indices.push_back(index);
  }
  return member;
}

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
    const auto joins = [&](VariantGroup& group) {
      auto member = as_member_of(group.first(), call, data);
      if (member) group.members.push_back(std::move(*member));
      return member.has_value();
    };
    if (std::ranges::any_of(all, joins)) continue;
    VariantGroup::Member first{&call, std::vector<std::size_t>(call.buffers.size())};
    std::iota(first.buffer_indices.begin(), first.buffer_indices.end(), 0);
    all.push_back({{std::move(first)}});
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
