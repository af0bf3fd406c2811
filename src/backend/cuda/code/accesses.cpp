#include "backend/cuda/code/accesses.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "backend/cuda/code/opcodes.h"
#include "runtime/gpuexp/inspection.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// Reads an address operand such as "[%rd1+-4]".
MemoryAccess at_address(std::string_view operand, Site::Kind kind, unsigned flags, int bytes) {
  const auto words = words_in(operand);
  if (bytes == 0 || words.empty() || words.size() > 2) return {};
  const std::int64_t offset = std::strtoll(std::string(words.back()).c_str(), nullptr, 0);
  const int sign = words.size() == 1 ? 0 : !contains(operand, '-') ? 1 : -1;
  if (kind != Site::Kind::load) flags |= inspection::writes;
  return {kind, flags, operand, words[0], sign * offset, bytes};
}

std::vector<MemoryAccess> async_copy_accesses(const Instruction& copy) {
  const std::size_t operands = copy.operands.size() - (copy.has({"l2::cache_hint"}) ? 1 : 0);
  if (operands < 3) return {MemoryAccess()};
  const int bytes = parse_count(copy.operands[2]).value_or(0);
  MemoryAccess from = at_address(copy.operands[1], Site::Kind::load, 0, bytes);
  if (operands > 3) from.limit = copy.operands[3];
  return {at_address(copy.operands[0], Site::Kind::store, inspection::in_shared, bytes), from};
}

}  // namespace

std::vector<MemoryAccess> accesses_of(const Statement& instruction) {
  using enum Site::Kind;
  const Instruction op(instruction);
  if (op.has({"param", "local", "const", "prefetch", "arrive"}) ||
      op.is({"mbarrier", "fence", "applypriority", "discard", "createpolicy", "prefetch",
             "prefetchu"}))
    return {};
  const auto address =
      std::ranges::find_if(op.operands, [](auto each) { return each.starts_with('['); });
  if (address == op.operands.end()) return std::vector<MemoryAccess>(op.has({"mma_async"}) ? 1 : 0);
  if (op.is({"cp"}) && !op.has({"bulk"})) return async_copy_accesses(op);
  const unsigned space = op.has({"shared"})   ? inspection::in_shared
                         : op.has({"global"}) ? 0U
                                              : inspection::generic;
  if (op.is({"ldmatrix", "stmatrix"}) && op.has({"m8n8"})) {
    MemoryAccess rows = at_address(*address, op.is({"ldmatrix"}) ? load : store, space, 16);
    if (rows.kind == load) rows.destinations = words_in(op.operands.front());
    rows.lanes = op.has({"x1"}) ? 8 : op.has({"x2"}) ? 16 : 32;
    return {rows};
  }
  if (op.has({"async", "bulk"}) || !op.is({"ld", "ldu", "st", "atom", "red"}))
    return {MemoryAccess()};
  const Site::Kind kind = op.is({"st"}) ? store : op.is({"ld", "ldu"}) ? load : atomic;
  MemoryAccess access = at_address(*address, kind, space, op.type_bytes());
  if (address != op.operands.begin()) access.destinations = words_in(op.operands.front());
  if (access.kind == atomic) access.flags |= inspection::atomic;
  // An atomic update or libcu++ atomic load of a narrow element accesses the whole word around it.
  const bool is_atomic = kind == atomic || (kind == load && op.has({"relaxed", "acquire"}));
  if (is_atomic && access.bytes == 4) access.spare_bytes = 3;
  return {access};
}

std::optional<MemoryAccess> value_operand_of(const Statement& instruction) {
  const Instruction op(instruction);
  if (op.operands.size() < 2 || !contains(op.operands.back(), '%')) return std::nullopt;
  MemoryAccess value;
  if (op.is({"ld"}) && op.has({"const"}))
    value = at_address(op.operands.back(), Site::Kind::constant, 0, op.type_bytes());
  if (op.is({"div", "rem"}) && op.has({"s32", "u32", "s64", "u64"}))
    value = at_address(op.operands.back(), Site::Kind::divisor, 0, op.type_bytes());
  return value.kind == Site::Kind::unseen ? std::nullopt : std::optional(value);
}

void mark_unused(MemoryAccess& access, const std::function<bool(std::string_view)>& is_used) {
  if (access.kind == Site::Kind::atomic && std::ranges::none_of(access.destinations, is_used))
    access.destinations.clear();
  if (access.kind != Site::Kind::load) return;
  for (std::size_t k = access.destinations.size(); k > 1 && !is_used(access.destinations[k - 1]);
       --k)
    access.spare_bytes += access.bytes / static_cast<int>(access.destinations.size());
}

void mark_mergeable(std::span<MemoryAccess* const> accesses) {
  const auto key = [](const MemoryAccess& access, std::int64_t offset) {
    return std::tuple(access.kind, access.base, access.bytes, offset);
  };
  std::set<decltype(key({}, 0))> present;
  for (const MemoryAccess* access : accesses) present.insert(key(*access, access->offset));
  for (MemoryAccess* access : accesses) {
    if ((access->flags & inspection::in_shared) == 0 || access->kind == Site::Kind::atomic)
      continue;
    for (const int run : {16, 8}) {
      const std::int64_t offset_in_run = access->offset & (run - 1);
      bool is_whole = access->bytes < run;
      for (int at = 0; at < run && is_whole; at += access->bytes)
        is_whole = present.contains(key(*access, (access->offset - offset_in_run) | at));
      if (!is_whole) continue;
      access->flags |=
          (run == 16 ? inspection::in_run_of_16 : inspection::in_run_of_8) | offset_in_run << 8;
      break;
    }
  }
}

}  // namespace gpuexp::backend::cuda
