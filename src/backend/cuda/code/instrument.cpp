#include "backend/cuda/code/instrument.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "backend/cuda/code/accesses.h"
#include "backend/cuda/code/opcodes.h"
#include "backend/cuda/code/probe_calls.h"
#include "runtime/gpuexp/inspection.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// Returns an opcode without its modifiers, such as "tex" or "cp.reduce.async.bulk".
std::string name_of(std::string_view opcode) {
  constexpr std::string_view bulk = ".bulk";
  const std::size_t at = opcode.find(bulk);
  return std::string(opcode.substr(0, at == opcode.npos ? opcode.find('.') : at + bulk.size()));
}

// Returns the code to put before a synchronising instruction, as delays may have diverged the warp.
std::string reconverge_before(const Statement& instruction, std::string_view guard) {
  const bool is_barrier = instruction.word.starts_with("barrier.");
  if (!(is_barrier || contains(instruction.text, ".sync")) ||
      contains(instruction.text, ".aligned"))
    return "";
  // ptxas tests whether a warp is converged only once in a basic block, even if a call follows. A
  // trap that is never taken starts a new block.
  const std::string new_block =
      "{ .reg .b64 %gpuexp_now; .reg .pred %gpuexp_go; mov.u64 %gpuexp_now, %clock64;"
      " setp.eq.u64 %gpuexp_go, %gpuexp_now, -1; @%gpuexp_go trap; }\n";
  // A `barrier`, as in `cg::sync`, waits for the whole warp anyway. But on an H100, diverged lanes
  // pass it in different iterations of a loop unless they reconverge first.
  return is_barrier ? fmt::format("{}{} bar.warp.sync -1; ", new_block, guard) : new_block;
}

// From sm_80 on, the hardware merges the lanes' increments of one shared word, so they do not
// collide. That takes a 32-bit word, and code that leaves the result unused.
bool is_merged_increment(const Instruction& op, const MemoryAccess& access) {
  return access.kind == Site::Kind::atomic && op.has({"shared"}) && op.has({"add"}) &&
         access.bytes == 4 && op.operands.back() == "1" && access.destinations.empty();
}

// Whether the instruction is `cp.async`, or commits or waits for such copies.
bool is_async_copy(const Statement& instruction) {
  return instruction.word.starts_with("cp.async") && !contains(instruction.word, ".bulk");
}

// A kernel keeps its late copies to itself, so no function that it calls may be the one that waits.
bool copies_only_in_kernels(std::span<const Statement> module) {
  bool in_kernel = false;
  for (const Statement& statement : module) {
    if (statement.depth == 0 && contains(statement.text, ".entry")) in_kernel = true;
    if (statement.depth == 0 && contains(statement.text, ".func")) in_kernel = false;
    if (!in_kernel && is_async_copy(statement)) return false;
  }
  return true;
}

class Instrumenter {
 public:
  Instrumenter(PtxEditor& editor, Sites& sites) : editor_(editor), sites_(sites) {}

  void run() {
    if (!probes_.has("access") || !probes_.has("lanes")) return;
    for (const Statement& statement : statements_) {
      if (statement.depth == 1 && statement.kind == Statement::Kind::open)
        open_function(&statement);
      if (statement.depth == 0) end_block();
      if (statement.kind == Statement::Kind::directive) declare(statement);
      if (editor_.is_users(statement)) read_in_function(statement);
    }
    end_block();
  }

 private:
  struct BlockInstruction {
    const Statement* instruction;
    Site site;  // only its place is set
    std::vector<MemoryAccess> accesses;
  };

  void declare(const Statement& directive) {
    const auto has = [&](std::string_view text) { return contains(directive.text, text); };
    if (directive.word == ".address_size")
      editor_.replace(directive, fmt::format("{}{}", directive.text, probes_.prototypes()));
    if (directive.word == ".target") merges_increments_ = !has("sm_7");
    // An external function, such as malloc or a child launch, may bring memory of its own.
    if (directive.word == ".extern" && (has(".func") || has(".entry")))
      sites_.has_own_memory |= !has("vprintf") && !has("__assertfail");
    if (directive.word == ".reg" && has(".pred")) {
      const auto words = words_in(directive.text.substr(0, directive.text.find('<')));
      predicates_.insert(words.begin(), words.end());
    }
    if (const std::string_view name = variable_declared_by(directive);
        !name.empty() && (has(".global") || names_own_memory(directive)))
      own_memory_.insert(name);
  }

  bool names_own_memory(const Statement& statement) const {
    return std::ranges::any_of(words_in(statement.text),
                               [&](std::string_view name) { return own_memory_.contains(name); });
  }

  // Counts the uses of each word in the function whose body opens here.
  void open_function(const Statement* brace) {
    mentions_.clear();
    bool has_copies = false;
    for (const Statement* each = brace; each <= &statements_.back() && each->depth > 0; ++each) {
      if (each->kind != Statement::Kind::instruction) continue;
      for (const std::string_view word : words_in(each->text)) ++mentions_[word];
      has_copies |= is_async_copy(*each);
    }
    if (!has_copies || !makes_copies_late_) return;
    editor_.replace(
        *brace,
        fmt::format("{{ .local .align 8 .b8 gpuexp_late[{}]; .reg .b64 %gpuexp_late; "
                    "st.local.u64 [gpuexp_late], 0; cvta.local.u64 %gpuexp_late, gpuexp_late;",
                    sizeof(inspection::LateCopies)));
  }

  void read_in_function(const Statement& statement) {
    const Statement* next = &statement == &statements_.back() ? &statement : &statement + 1;
    // A label starts a block, unless it only names a call's prototype or a table of targets.
    if (statement.kind == Statement::Kind::label &&
        !is_any(next->word, {".callprototype", ".calltargets", ".branchtargets"}))
      end_block();
    if (statement.kind != Statement::Kind::instruction) return;
    const std::string_view word = statement.word;
    sites_.has_own_memory |= word.starts_with("cvta.const") || word.starts_with("cvta.param") ||
                             contains(statement.text, "%envreg") || names_own_memory(statement);
    const auto& [path, line, name] = editor_.place_of(statement);
    if (!contains(sites_.files, path)) sites_.files.push_back(path);
    const std::size_t file = std::ranges::find(sites_.files, path) - sites_.files.begin();
    block_.push_back(
        {&statement, {.file = file, .line = line, .name = name}, accesses_of(statement)});
    for (MemoryAccess& access : block_.back().accesses) {
      mark_unused(access, [&](std::string_view result) { return mentions_[result] > 1; });
      if (merges_increments_ && is_merged_increment(Instruction(statement), access))
        access.flags &= ~inspection::atomic;
    }
    if (Instruction(statement).is({"bra", "brx", "ret", "exit"})) end_block();
  }

  void end_block() {
    if (block_.empty()) return;
    std::vector<MemoryAccess*> accesses;
    std::map<std::tuple<std::size_t, int, Site::Kind>, int> instructions;
    for (BlockInstruction& step : block_) {
      for (MemoryAccess& access : step.accesses) accesses.push_back(&access);
      if (step.instruction->text.ends_with(added_mark)) continue;
      for (const Site::Kind kind : operations_of(Instruction(*step.instruction)))
        ++instructions[{step.site.file, step.site.line, kind}];
    }
    mark_mergeable(accesses);
    for (const auto& [what, count] : instructions) {
      const auto& [file, line, kind] = what;
      sites_.all.push_back({kind, sites_.numbers, file, line, count});
    }
    std::string opening = count_lanes("");
    for (const BlockInstruction& step : block_)
      editor_.replace(*step.instruction, std::exchange(opening, "") + with_probes(step));
    block_.clear();
  }

  std::string count_lanes(const std::string& guard) {
    return probes_.call("lanes", guard, {{std::to_string(sites_.numbers++)}});
  }

  // Returns the call that goes before an instruction which commits or waits for asynchronous
  // copies.
  std::string before_wait(const Statement& instruction, const std::string& guard) const {
    if (!makes_copies_late_ || !is_async_copy(instruction)) return "";
    const Instruction op(instruction);
    const bool is_wait_group = op.has({"wait_group"}) && !op.operands.empty();
    const std::string pending(is_wait_group              ? op.operands[0]
                              : op.has({"commit_group"}) ? "0xffffffff"
                                                         : "0");
    return probes_.call("wait", guard,
                        {{"%gpuexp_late", 64}, {is_wait_group ? "0" : "1"}, {pending}});
  }

  std::string with_probes(const BlockInstruction& step) {
    const Statement& instruction = *step.instruction;
    // setmaxnreg is dropped, since a warp that gives up registers might have too few for a probe.
    if (instruction.word.starts_with("setmaxnreg")) return "";
    const std::string guard =
        instruction.guard.empty() ? "" : fmt::format("@{}", instruction.guard);
    if (instruction.word == "griddepcontrol.launch_dependents" && probes_.has("trigger"))
      return std::string(instruction.text) + probes_.call("trigger", guard, {});
    if (const auto value = value_operand_of(instruction); value && probes_.has("value")) {
      add_site(step, *value);
      return fmt::format(
          "{{ .reg .b64 %gpuexp_at; {}{}{} }}",
          value->bytes == 4 && value->kind == Site::Kind::divisor
              ? fmt::format("cvt.u64.u32 %gpuexp_at, {}; ", value->base)
              : load_address("%gpuexp_at", *value),
          probes_.call("value", guard, {{std::to_string(sites_.numbers++)}, {"%gpuexp_at", 64}}),
          instruction.text);
    }
    if (step.accesses.empty()) {
      return before_wait(instruction, guard) + reconverge_before(instruction, guard) +
             std::string(instruction.text);
    }
    std::string text = "{ .reg .b64 %gpuexp_at; .reg .b32 %gpuexp_n; .reg .pred %gpuexp_go;\n";
    bool may_be_skipped = false;
    for (const MemoryAccess& access : step.accesses) {
      const bool is_seen = access.kind != Site::Kind::unseen;
      add_site(step, access);
      text += is_seen ? probe(access, instruction.guard) : count_lanes(guard);
      may_be_skipped = is_seen && (access.flags & inspection::in_shared) == 0 &&
                       !contains(instruction.text, ".aligned");
    }
    if (!may_be_skipped) return fmt::format("{}{} }}", text, instruction.text);
    const std::string unless_refused = "setp.ne.and.u32 %gpuexp_go, %gpuexp_n, 0, %gpuexp_go; ";
    if (makes_copies_late_ && step.accesses.size() == 2 && step.accesses[0].bytes > 0)
      text += unless_refused + offer_copy(step.accesses[0], step.accesses[1]);
    return fmt::format("{}{}@%gpuexp_go {} }}", text, unless_refused,
                       instruction.text.substr(instruction.word.data() - instruction.text.data()));
  }

  // Adds the site of the next probe.
  void add_site(const BlockInstruction& step, const MemoryAccess& access) {
    Site& site = sites_.all.emplace_back(step.site);
    site.kind = access.kind;
    site.number = sites_.numbers;
    site.returns_value = access.kind == Site::Kind::atomic && !access.destinations.empty();
    if (access.kind == Site::Kind::unseen) site.opcode = name_of(step.instruction->word);
  }

  // The returned code follows the probe of `from`, which has left that address in %gpuexp_at.
  std::string offer_copy(const MemoryAccess& to, const MemoryAccess& from) const {
    return ".reg .b64 %gpuexp_to; " + load_address("%gpuexp_to", to) + load_bytes(from) +
           probes_.call("copy", "@%gpuexp_go",
                        {{"%gpuexp_late", 64},
                         {"%gpuexp_to", 64},
                         {"%gpuexp_at", 64},
                         {std::to_string(to.bytes)},
                         {"%gpuexp_n"}},
                        "%gpuexp_n");
  }

  std::string load_address(std::string_view into, const MemoryAccess& access) const {
    return editor_.load_base(into, access) +
           fmt::format("add.s64 {0}, {0}, {1}; ", into, access.offset);
  }

  // The returned code sets %gpuexp_n to the number of bytes that are accessed.
  std::string load_bytes(const MemoryAccess& access) const {
    const bool is_negated = access.limit.starts_with('!');
    const std::string_view limit = trim(access.limit.substr(is_negated ? 1 : 0));
    if (limit.empty()) return fmt::format("mov.u32 %gpuexp_n, {};\n", access.bytes);
    if (!predicates_.contains(limit) &&
        !predicates_.contains(limit.substr(0, limit.find_last_not_of("0123456789") + 1)))
      return fmt::format("mov.u32 %gpuexp_n, {};\n", limit);
    return fmt::format("selp.u32 %gpuexp_n, {}, {}, {};\n", is_negated ? access.bytes : 0,
                       is_negated ? 0 : access.bytes, limit);
  }

  // The returned code sets %gpuexp_go in the active lanes, and %gpuexp_n to the probe's result.
  std::string probe(const MemoryAccess& access, std::string_view guard) {
    const bool in_shared = (access.flags & inspection::in_shared) != 0;
    const std::string taking_part =
        access.lanes < 32
            ? fmt::format("mov.u32 %gpuexp_n, %laneid; setp.lt{}.u32 %gpuexp_go, %gpuexp_n, {}",
                          guard.empty() ? "" : ".and", access.lanes)
            : fmt::format("setp.eq{}.u32 %gpuexp_go, 0, 0", guard.empty() ? "" : ".and");
    const unsigned flags = access.flags | (in_shared ? 0 : access.spare_bytes << 8);
    return fmt::format("{}{}{}; ", taking_part, guard.empty() ? "" : ", ", guard) +
           load_address("%gpuexp_at", access) + load_bytes(access) +
           probes_.call("access", "@%gpuexp_go",
                        {{std::to_string(sites_.numbers++)},
                         {"%gpuexp_at", 64},
                         {"%gpuexp_n"},
                         {std::to_string(flags)}},
                        "%gpuexp_n");
  }

  PtxEditor& editor_;
  std::span<const Statement> statements_ = editor_.statements();
  Sites& sites_;
  ProbeCalls probes_{statements_};
  bool makes_copies_late_ =
      probes_.has("copy") && probes_.has("wait") && copies_only_in_kernels(statements_);
  std::set<std::string_view> predicates_;
  bool merges_increments_ = false;
  std::set<std::string_view> own_memory_;     // the variables that are, or point to, global memory
  std::map<std::string_view, int> mentions_;  // uses of each word in the current function
  std::vector<BlockInstruction> block_;
};

}  // namespace

std::string instrument(std::string_view ptx, const FindFile& find_file, Sites& sites) {
  PtxEditor editor(ptx, find_file);
  Instrumenter(editor, sites).run();
  return std::move(editor).text();
}

}  // namespace gpuexp::backend::cuda
