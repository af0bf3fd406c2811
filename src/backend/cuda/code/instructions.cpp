#include "backend/cuda/code/instructions.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "backend/cuda/code/opcodes.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// A node of the control-flow graph. It points into the listing's lines.
struct FlowNode : Instruction {
  std::vector<std::size_t> next;  // the instructions that may run next
};
using Code = std::vector<FlowNode>;

// Inline assembly that is inlined twice repeats its labels, so a branch goes to the nearest copy.
Code read_code(const std::vector<std::string>& lines) {
  Code code;
  std::map<std::string_view, std::vector<std::size_t>> labels;
  for (const std::string& line : lines) {
    for (const Statement& statement : read_statements(line)) {
      if (statement.kind == Statement::Kind::label) labels[statement.word].push_back(code.size());
      if (statement.kind == Statement::Kind::instruction) code.push_back({Instruction(statement)});
    }
  }
  for (std::size_t at = 0; at < code.size(); ++at) {
    FlowNode& op = code[at];
    const bool always_jumps = op.is({"bra"}) && op.operands.size() == 1 && !op.has({"div", "conv"});
    if (!(always_jumps || op.is({"exit", "ret"})) || !op.guard.empty()) op.next.push_back(at + 1);
    for (const std::string_view operand : op.operands) {
      if (!op.is({"bra", "brx"})) break;
      // SASS lists the targets of an indirect branch in quotes.
      const std::string targets = replace_all(std::string(operand), "\"", " ");
      for (const std::string_view target : words_in(targets)) {
        if (!labels.contains(target)) continue;
        op.next.push_back(std::ranges::min(labels[target], {}, [&](std::size_t to) {
          return std::max(to, at) - std::min(to, at);
        }));
      }
    }
    std::erase(op.next, code.size());
  }
  return code;
}

// A backward branch alone is not a loop, since rare paths are put after the end and jump back. A
// loop head is an instruction on the current path of a depth-first search that is reached again.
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

std::vector<Access> sass_accesses(const Instruction& op) {
  static const std::map<std::string_view, Access> known{
      {"ldg", {"global", "load"}},     {"stg", {"global", "store"}},
      {"lds", {"shared", "load"}},     {"sts", {"shared", "store"}},
      {"stas", {"cluster", "store"}},  {"redas", {"cluster", "atomic"}},
      {"ldl", {"local", "load"}},      {"stl", {"local", "store"}},
      {"ld", {"generic", "load"}},     {"st", {"generic", "store"}},
      {"atomg", {"global", "atomic"}}, {"atoms", {"shared", "atomic"}},
      {"redg", {"global", "atomic"}},  {"red", {"global", "atomic"}},
      {"atom", {"generic", "atomic"}}};
  const int wide = parse_count(op.modifier({"64", "128", "256"})).value_or(32);
  const int bits = op.has({"u8", "s8"}) ? 8 : op.has({"u16", "s16"}) ? 16 : wide;
  if (op.is({"ldgsts"})) return {{"global", "load", bits}, {"shared", "store", bits}};
  const auto found = known.find(op.opcode);
  if (found == known.end()) return {};
  return {{found->second.space, found->second.action, bits}};
}

std::vector<Access> ptx_accesses(const Instruction& op) {
  if (op.modifiers.empty() || op.has({"param", "const"})) return {};
  if (op.is({"cp"}) && op.has({"ca", "cg"}) && op.operands.size() > 2) {
    const int bits = 8 * std::min(parse_count(op.operands[2]).value_or(0), 16);
    return {{"global", "load", bits}, {"shared", "store", bits}};
  }
  std::string_view space = op.modifier({"global", "shared", "cluster", "local"});
  if (op.has({"shared::cluster"})) space = "cluster";
  if (space.empty()) space = "generic";
  const int bits = 8 * op.type_bytes();
  if (op.is({"ld", "ldu"})) return {{space, "load", bits}};
  if (op.is({"st"})) return {{space, "store", bits}};
  if (op.is({"atom", "red"})) return {{space, "atomic"}};
  return {};
}

std::string_view atomic_kind(const Code& code, std::size_t at) {
  const Instruction& op = code[at];
  if (op.has({"spin"})) return "cas loop";
  if (op.has({"cas", "cast"})) return can_run_again(code, at) ? "cas loop" : "cas";
  // ATOMS.POPC.INC is how adding 1 is compiled, not the wrapping `atomicInc`.
  const auto kind = op.modifier({"min", "max", "inc", "dec", "and", "or", "xor", "exch"});
  return kind.empty() || op.has({"popc"}) ? "add" : kind;
}

bool is_pure(const Instruction& op) {
  if (op.is({"ld", "ldu"})) return !op.has({"volatile", "relaxed", "acquire", "mmio"});
  return op.is({"abs",  "add", "and", "bar",  "barrier", "bfe",  "bfi",  "bra", "brev",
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
    const FlowNode& op = code[at];
    if (op.is({"nop"}) || op.next == std::vector{at}) continue;
    ++counts["instructions"];
    if (op.guard == "!PT") continue;  // This guard is never true; the instruction is padding.
    if (op.is({"shfl"})) ++counts["shuffles"];
    if (op.is({"bar", "barrier", "ucgabar_wait"}) && !op.has({"warp", "arrive", "arv"}))
      ++counts["barriers"];
    const std::string kind = kind_of(op, is_ptx);
    if (!kind.empty()) ++counts[kind];
    for (const auto& [space, action, bits] : is_ptx ? ptx_accesses(op) : sass_accesses(op)) {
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
