#include "backend/cuda/code/instructions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "backend/cuda/code/opcodes.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

using Code = std::vector<Instruction>;

Instruction parse(std::string_view line) {
  Instruction instruction;
  const std::string text = replace_all(to_lower(line), ",", " ");
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    if (!instruction.opcode.empty()) {
      instruction.operands.emplace_back(word);
    } else if (word.starts_with('@')) {
      instruction.guard = word;
    } else {
      const auto parts = split(word, '.');
      instruction.opcode = parts[0];
      for (std::size_t i = 1; i < parts.size(); ++i) {
        // "shared::cta" is "shared", "shared::cluster" is "cluster", and "kind::f16" is "f16".
        const auto names = split(parts[i], ':');
        const bool by_last = names[0] == "kind" || parts[i] == "shared::cluster";
        instruction.modifiers.emplace_back(by_last ? names.back() : names[0]);
      }
    }
  }
  return instruction;
}

// Inline assembly that is inlined twice repeats its labels: a branch means the nearest.
Code read_code(const std::vector<std::string>& lines) {
  Code code;
  std::map<std::string, std::vector<std::size_t>> labels;
  for (const std::string& line : lines) {
    if (line.ends_with(':')) {
      labels[to_lower(line.substr(0, line.size() - 1))].push_back(code.size());
    } else {
      code.push_back(parse(line));
    }
  }
  for (std::size_t at = 0; at < code.size(); ++at) {
    Instruction& instruction = code[at];
    const bool branch = instruction.is({"bra", "brx"});
    const bool leaves =
        (branch && instruction.operands.size() == 1 && !instruction.has({"div", "conv"})) ||
        instruction.is({"exit", "ret"});
    if (!leaves || !instruction.guard.empty()) instruction.next.push_back(at + 1);
    for (const std::string& operand : instruction.operands) {
      const auto label = labels.find(operand.substr(0, operand.find('"')));
      if (!branch || label == labels.end()) continue;
      instruction.next.push_back(std::ranges::min(
          label->second, {}, [&](std::size_t to) { return std::max(to, at) - std::min(to, at); }));
    }
    std::erase(instruction.next, code.size());
  }
  return code;
}

// A backward branch alone is no loop: rare paths are put after the end, and jump back. A loop is a
// place that a depth-first walk comes back to while it is still on the path from there.
int count_loops(const Code& code) {
  enum class State { unseen, on_path, done };
  std::vector<State> states(code.size(), State::unseen);
  std::set<std::size_t> heads;
  for (std::size_t root = 0; root < code.size(); ++root) {
    const bool closing_branch = root > 0 && code[root].next == std::vector{root};
    if (states[root] != State::unseen || closing_branch) continue;
    for (std::vector<std::size_t> path{root}; !path.empty();) {
      const std::size_t at = path.back();
      states[at] = State::on_path;
      const auto& next = code[at].next;
      const auto unseen = std::ranges::find(next, State::unseen, [&](auto n) { return states[n]; });
      if (unseen != next.end()) {
        path.push_back(*unseen);
        continue;
      }
      for (const std::size_t to : next) {
        if (states[to] == State::on_path) heads.insert(to);
      }
      states[at] = State::done;
      path.pop_back();
    }
  }
  return static_cast<int>(heads.size());
}

bool can_run_again(const Code& code, std::size_t start) {
  std::vector<bool> seen(code.size());
  std::vector<std::size_t> queue{start};
  for (std::size_t i = 0; i < queue.size() && !seen[start]; ++i) {
    for (const std::size_t to : code[queue[i]].next) {
      if (!seen[to]) queue.push_back(to);
      seen[to] = true;
    }
  }
  return seen[start];
}

struct Access {
  std::string_view space;
  std::string_view action;  // "load", "store" or "atomic"
  int bits = 32;
};

int number_in(std::string_view word) {
  const std::size_t digits = std::min(word.find_first_of("0123456789"), word.size());
  return static_cast<int>(std::strtol(std::string(word.substr(digits)).c_str(), nullptr, 10));
}

// The number in the first of the names that is among the modifiers: 4 for "v4".
int number_among(const Instruction& instruction, Names names, int otherwise) {
  return instruction.has(names) ? number_in(instruction.modifier(names)) : otherwise;
}

std::vector<Access> sass_accesses(const Instruction& instruction) {
  static const std::multimap<std::string_view, Access> known{
      {"ldg", {"global", "load"}},     {"stg", {"global", "store"}},
      {"lds", {"shared", "load"}},     {"sts", {"shared", "store"}},
      {"stas", {"cluster", "store"}},  {"redas", {"cluster", "atomic"}},
      {"ldl", {"local", "load"}},      {"stl", {"local", "store"}},
      {"ld", {"generic", "load"}},     {"st", {"generic", "store"}},
      {"ldgsts", {"global", "load"}},  {"ldgsts", {"shared", "store"}},
      {"atomg", {"global", "atomic"}}, {"atoms", {"shared", "atomic"}},
      {"redg", {"global", "atomic"}},  {"red", {"global", "atomic"}},
      {"atom", {"generic", "atomic"}}};
  const int bits = number_among(instruction, {"u8", "s8", "u16", "s16", "64", "128", "256"}, 32);
  std::vector<Access> accesses;
  for (auto [entry, end] = known.equal_range(instruction.opcode); entry != end; ++entry) {
    accesses.push_back({entry->second.space, entry->second.action, bits});
  }
  return accesses;
}

std::vector<Access> ptx_accesses(const Instruction& instruction) {
  if (instruction.modifiers.empty() || instruction.has({"param", "const"})) return {};
  if (instruction.is({"cp"}) && instruction.has({"ca", "cg"}) && instruction.operands.size() > 2) {
    const int bits = 8 * number_in(instruction.operands[2]);
    return {{"global", "load", bits}, {"shared", "store", bits}};
  }
  std::string_view space = instruction.modifier({"global", "shared", "cluster", "local"});
  if (space.empty()) space = "generic";
  const int bits =
      number_in(instruction.modifiers.back()) * number_among(instruction, {"v2", "v4", "v8"}, 1);
  if (instruction.is({"ld", "ldu"})) return {{space, "load", bits}};
  if (instruction.is({"st"})) return {{space, "store", bits}};
  if (instruction.is({"atom", "red"})) return {{space, "atomic"}};
  return {};
}

std::string_view atomic_kind(const Code& code, std::size_t at) {
  const Instruction& instruction = code[at];
  if (instruction.has({"spin"})) return "cas loop";
  if (instruction.has({"cas", "cast"})) return can_run_again(code, at) ? "cas loop" : "cas";
  // ATOMS.POPC.INC is how adding 1 is compiled, not the wrapping `atomicInc`.
  const auto kind = instruction.modifier({"min", "max", "inc", "dec", "and", "or", "xor", "exch"});
  return kind.empty() || instruction.has({"popc"}) ? "add" : kind;
}

bool is_pure(const Instruction& instruction) {
  if (instruction.is({"ld", "ldu"})) {
    return !instruction.has({"volatile", "relaxed", "acquire", "mmio"});
  }
  return instruction.is({"abs",  "add", "and", "bar",  "barrier", "bfe",  "bfi",  "bra", "brev",
                         "clz",  "cos", "cvt", "cvta", "div",     "ex2",  "exit", "fma", "lg2",
                         "mad",  "max", "min", "mov",  "mul",     "neg",  "not",  "or",  "popc",
                         "prmt", "rcp", "rem", "ret",  "rsqrt",   "selp", "setp", "shf", "shfl",
                         "shl",  "shr", "sin", "sqrt", "sub",     "vote", "xor"});
}

}  // namespace

std::map<std::string, int> count_instructions(const std::vector<std::string>& lines,
                                              std::string_view read_from) {
  const Code code = read_code(lines);
  const bool is_ptx = read_from == "PTX";
  std::map<std::string, int> counts;
  if (const int loops = count_loops(code); loops > 0) counts["loops"] = loops;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Instruction& instruction = code[at];
    if (instruction.is({"nop"}) || instruction.next == std::vector{at}) continue;
    ++counts["instructions"];
    if (instruction.guard == "@!pt") continue;  // never runs: it only spaces others out
    if (instruction.is({"shfl"})) ++counts["shuffles"];
    if (instruction.is({"bar", "barrier", "ucgabar_wait"}) &&
        !instruction.has({"warp", "arrive", "arv"})) {
      ++counts["barriers"];
    }
    const std::string kind = is_ptx ? ptx_kind(instruction) : sass_kind(instruction);
    if (!kind.empty()) ++counts[kind];
    for (const auto& [space, action, bits] :
         is_ptx ? ptx_accesses(instruction) : sass_accesses(instruction)) {
      ++counts[action == "atomic" ? fmt::format("{} atomic {}", space, atomic_kind(code, at))
                                  : fmt::format("{} {} {}", space, action, bits)];
    }
  }
  return counts;
}

bool has_no_effect(const std::vector<std::string>& ptx_lines) {
  const Code code = read_code(ptx_lines);
  return !code.empty() && std::ranges::all_of(code, is_pure) && count_loops(code) == 0;
}

}  // namespace gpuexp::backend::cuda
