#include "backend/cuda/code/accesses.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <tuple>

#include "runtime/gpuexp/inspection.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

namespace how = inspection;

// The parts of "ld.shared::cta.v4.f32".
struct Opcode {
  explicit Opcode(std::string_view word) : parts(split(word, '.')) {
    for (std::string_view& part : parts) part = part.substr(0, part.find_first_of(" \t\r\n/"));
  }

  bool has(std::string_view name) const {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return part.substr(0, part.find(':')) == name; });
  }

  // 0 if it names no type.
  int bytes() const {
    int bits = 0;
    int count = 1;
    for (std::string_view part : parts) {
      if (part.starts_with("bf")) part.remove_prefix(1);
      if (part.empty()) continue;
      const int pair = part.ends_with("x2") ? 2 : 1;
      const int number = parse_count(part.substr(1, part.find('x') - 1)).value_or(0);
      if (number == 0 || number > 128) continue;
      if (part[0] == 'v') count = number;
      if (std::string_view("busf").find(part[0]) != std::string_view::npos) bits = number * pair;
    }
    return bits / 8 * count;
  }

  std::vector<std::string_view> parts;
};

// From "[%rd1+-4]".
MemoryAccess at_address(std::string_view operand, Site::Kind kind, unsigned flags, int bytes) {
  const auto words = words_in(operand);
  if (bytes == 0 || words.empty() || words.size() > 2) return {};
  const std::int64_t offset = std::strtoll(std::string(words.back()).c_str(), nullptr, 0);
  const int sign = words.size() == 1 ? 0 : operand.find('-') == std::string_view::npos ? 1 : -1;
  if (kind != Site::Kind::load) flags |= how::writes;
  return {kind, flags, words[0], sign * offset, bytes};
}

std::vector<MemoryAccess> of_copy(const Opcode& opcode, std::vector<std::string_view> operands) {
  if (std::ranges::count(opcode.parts, "L2::cache_hint") > 0) operands.pop_back();
  if (operands.size() < 3) return {MemoryAccess()};
  const int bytes = parse_count(operands[2]).value_or(0);
  MemoryAccess from = at_address(operands[1], Site::Kind::load, 0, bytes);
  if (operands.size() > 3) from.limit = operands[3];
  return {at_address(operands[0], Site::Kind::store, how::in_shared, bytes), from};
}

}  // namespace

std::vector<MemoryAccess> accesses_of(const Statement& instruction) {
  const Opcode opcode(instruction.word);
  const std::string_view name = opcode.parts.front();
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  const auto has = [&](const char* part) { return opcode.has(part); };
  if (std::ranges::any_of(std::array{"param", "local", "const", "prefetch", "arrive"}, has) ||
      is_among({"mbarrier", "fence", "applypriority", "discard", "createpolicy", "prefetchu"}))
    return {};
  const auto operands = instruction.operands();
  const auto address =
      std::ranges::find_if(operands, [](std::string_view each) { return each.starts_with('['); });
  if (address == operands.end())
    return has("mma_async") ? std::vector<MemoryAccess>(1) : std::vector<MemoryAccess>();
  if (name == "cp" && !has("bulk")) return of_copy(opcode, operands);
  const unsigned space = has("shared") ? how::in_shared : has("global") ? 0U : how::generic;
  if (is_among({"ldmatrix", "stmatrix"}) && has("m8n8")) {
    MemoryAccess rows =
        at_address(*address, name[0] == 'l' ? Site::Kind::load : Site::Kind::store, space, 16);
    rows.lanes = has("x1") ? 8 : has("x2") ? 16 : 32;
    return {rows};
  }
  if (has("async") || has("bulk") || !is_among({"ld", "ldu", "st", "atom", "red"}))
    return {MemoryAccess()};
  if (name[0] == 'l') {
    MemoryAccess load = at_address(*address, Site::Kind::load, space, opcode.bytes());
    load.into = words_in(operands.front());
    // libcu++ reads a narrow atomic by the whole word around it.
    if (load.bytes == 4 && (has("relaxed") || has("acquire"))) load.spare_bytes = 3;
    return {load};
  }
  if (name == "st") return {at_address(*address, Site::Kind::store, space, opcode.bytes())};
  // The hardware merges increments of one word of shared memory, so they do not collide.
  const bool is_increment = has("shared") && has("add") && operands.back() == "1";
  MemoryAccess atomic = at_address(*address, Site::Kind::atomic,
                                   is_increment ? space : space | how::atomic, opcode.bytes());
  if (atomic.bytes == 4) atomic.spare_bytes = 3;  // it may be for a narrow element of that word
  return {atomic};
}

void mark_unused(MemoryAccess& access, const std::function<bool(std::string_view)>& is_used) {
  for (std::size_t k = access.into.size(); k > 1 && !is_used(access.into[k - 1]); --k)
    access.spare_bytes += access.bytes / static_cast<int>(access.into.size());
}

void mark_runs(std::span<MemoryAccess* const> accesses) {
  const auto key = [](const MemoryAccess& access, std::int64_t offset) {
    return std::tuple(access.kind, access.base, access.bytes, offset);
  };
  std::set<decltype(key({}, 0))> present;
  for (const MemoryAccess* access : accesses) present.insert(key(*access, access->offset));
  for (MemoryAccess* access : accesses) {
    if ((access->how & how::in_shared) == 0 || access->kind == Site::Kind::atomic) continue;
    for (const int run : {16, 8}) {
      const std::int64_t into = access->offset & (run - 1);
      bool is_whole = access->bytes < run;
      for (int at = 0; at < run && is_whole; at += access->bytes)
        is_whole = present.contains(key(*access, (access->offset - into) | at));
      if (!is_whole) continue;
      access->how |= (run == 16 ? how::in_run_of_16 : how::in_run_of_8) | into << 8;
      break;
    }
  }
}

}  // namespace gpuexp::backend::cuda
