// Each function starts by reading a switch from constant memory into %whatif_on: all ones, or zero
// in a control. ptxas cannot know its value, so it keeps the work that feeds a cured instruction,
// and gives a control the same instructions.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <set>

#include "backend/cuda/code/constant_division.h"
#include "backend/cuda/code/cures.h"
#include "backend/cuda/code/opcodes.h"
#include "backend/cuda/code/registers.h"
#include "runtime/gpuexp/inspection.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

constexpr auto unlikely_bits = "0x7FF5A5A5";

// Formats added instructions, in which `$` stands for the prefix of the added registers.
template <class... Values>
std::string code(std::string_view text, const Values&... values) {
  const std::string format = replace_all(std::string(text), "$", "%whatif_");
  return replace_all(fmt::format(fmt::runtime(format), values...), ";", added_mark) + '\n';
}

// The registers of a vector operand, or the one of a scalar.
struct Elements {
  Elements(const Instruction& op, std::string_view operand) : names(words_in(operand)) {
    const int count = std::max(static_cast<int>(names.size()), 1);
    bits = op.is({"ldmatrix", "stmatrix"}) ? 32 : 8 * op.type_bytes() / count;
    is_float = op.has({"f32", "f64"});
    is_integer = op.has({"u32", "s32", "u64", "s64"});
    std::erase_if(names, [](std::string_view name) { return name == "_" || is_digit(name[0]); });
  }

  // An integer may stand in a wider register than its type, which only `cvt` accepts.
  bool needs_cvt(std::string_view name) const {
    return bits < 32 || is_integer || (bits == 32 && name.starts_with("%rd"));
  }

  // Returns code that makes `into` depend on every bit of the elements.
  std::string fold_into(std::string_view into) const {
    std::string text;
    for (const std::string_view name : names) {
      text += bits == 64        ? code("mov.b64 {{$t, $u}}, {}; xor.b32 $t, $t, $u;", name)
              : needs_cvt(name) ? code("cvt.u32.u{} $t, {};", bits, name)
                                : code("mov.b32 $t, {};", name);
      text += code("xor.b32 %whatif_{0}, %whatif_{0}, $t;", into);
    }
    return text;
  }

  // Returns code that sets each element to 1.0, or to 0 if it is no float, which is a valid index.
  std::string preset(std::string_view guard) const {
    const char* value = !is_float ? "0" : bits == 64 ? "0x3FF0000000000000" : "0x3F800000";
    std::string text = code("mov.b32 $t, 0;");
    for (const std::string_view name : names) {
      text += needs_cvt(name) ? code("{} cvt.u{}.u32 {}, $t;", guard, bits, name)
                              : code("{} mov.b{} {}, {};", guard, bits, name, value);
    }
    return text;
  }

  std::vector<std::string_view> names;
  int bits;
  bool is_float;
  bool is_integer;
};

// One instruction, while cures are applied to it.
class CuredInstruction {
 public:
  CuredInstruction(const PtxEditor& editor, Registers& registers, const Statement& statement,
                   bool is_on)
      : editor_(editor),
        registers_(registers),
        statement_(statement),
        is_on_(is_on),
        guard_(statement.guard.empty() ? "" : fmt::format("@{}", statement.guard)),
        text_(statement.text.substr(statement.word.data() - statement.text.data())) {}

  void apply(Cure cure, const LanePattern& pattern) {
    const auto is = [&](Site::Kind kind) { return contains(operations_of(op_), kind); };
    if (cure == Cure::no_barrier && is(Site::Kind::barrier)) text_ = "mov.b32 %whatif_t, 0;";
    if (cure == Cure::approximate && is(Site::Kind::division))
      text_ = replace_all(replace_all(text_, ".ftz", ""), ".rn", ".approx.ftz");
    if (cure == Cure::no_arithmetic)
      remove_arithmetic(is(Site::Kind::fp32) || is(Site::Kind::fp64));
    if (const auto value = value_operand_of(statement_)) apply_to_value(cure, pattern, *value);
    for (const MemoryAccess& access : accesses_of(statement_)) {
      if (access.kind != Site::Kind::unseen) apply_to_access(cure, pattern, access);
    }
  }

  std::string text() const {
    if (skip_.empty()) return fmt::format("{}{} {}{}", before_, guard_, text_, after_);
    return before_ + code("mov.b32 $skip, 0;") + skip_ +
           code("and.b32 $skip, $skip, $on; setp.eq{}.u32 $go, $skip, 0{}{};",
                guard_.empty() ? "" : ".and", guard_.empty() ? "" : ", ", op_.guard) +
           "@%whatif_go " + text_ + after_;
  }

 private:
  // The result is a copy of the newest input, so it still waits for the load that came last. All
  // loads go into a sink, since nothing else would keep them.
  void remove_arithmetic(bool is_arithmetic) {
    if (is_arithmetic && is_on_ && op_.operands.size() > 1) {
      text_ = fmt::format("mov.b{} {}, {};", 8 * op_.type_bytes(), op_.operands[0],
                          registers_.newest_of(std::span(op_.operands).subspan(1)));
    }
    const bool is_fixed =
        op_.has({"param"}) || (op_.has({"const"}) && !value_operand_of(statement_));
    if (op_.is({"ld", "ldu", "ldmatrix"}) && !is_fixed)
      after_ += Elements(op_, op_.operands[0]).fold_into("sink");
    if (op_.is({"ret", "exit"}))
      before_ += code("setp.eq.u32 $go, $sink, {}; @$go nanosleep.u32 1;", unlikely_bits);
  }

  // The divisor's register keeps the constant, since a remainder is often made from the quotient.
  void divide_by(std::uint64_t constant, std::string_view divisor) {
    const int bits = 8 * op_.type_bytes();
    const std::string_view result = op_.operands[0], dividend = op_.operands[1];
    const std::string_view quotient = bits == 64 ? "%whatif_at" : "%whatif_t";
    for (const std::string& step :
         instructions_for({bits, op_.has({"s32", "s64"}), constant, dividend, quotient,
                           bits == 64 ? "%whatif_wide" : "%whatif_u"}))
      before_ += code("{};", step);
    before_ += code("{} mov.b{} {}, {:#x};", guard_, bits, divisor, constant);
    text_ = op_.is({"div"}) ? fmt::format("mov.b{} {}, {};", bits, result, quotient)
                            : fmt::format("mad.lo.s{} {}, {}, {:#x}, {};", bits, result, quotient,
                                          -constant & ~0ULL >> (64 - bits), dividend);
  }

  void apply_to_value(Cure cure, const LanePattern& pattern, const MemoryAccess& value) {
    if (cure == Cure::constant_divisor && value.kind == Site::Kind::divisor)
      divide_by(pattern.constant_bits, value.operand);
    if (cure != Cure::uniform_constants || value.kind != Site::Kind::constant) return;
    move(value,
         code("add.s64 $at, $at, {}; and.b32 $t, $on, {}; cvt.u64.u32 $wide, $t;"
              "not.b64 $wide, $wide; and.b64 $at, $at, $wide;",
              value.offset, std::bit_ceil((pattern.varying_bits & 0xFFFF) + 1) - 1),
         0);
  }

  void apply_to_access(Cure cure, const LanePattern& pattern, const MemoryAccess& access) {
    const bool in_shared = (access.flags & inspection::in_shared) != 0;
    const bool may_be_shared = in_shared || (access.flags & inspection::generic) != 0;
    const bool is_copy = op_.is({"cp"});
    if (cure == Cure::coalesced && !in_shared) coalesce(access, pattern);
    if (cure == Cure::no_bank_conflicts && may_be_shared) spread_over_banks(access);
    if (cure == Cure::one_lane) skip_all_but_one_lane(access, pattern);
    if (cure == Cure::one_thread) {
      for (const char axis : {'x', 'y', 'z'})
        skip_ += code("mov.u32 $t, %tid.{}; or.b32 $skip, $skip, $t;", axis);
    }
    if (cure == Cure::plain_store && access.kind == Site::Kind::atomic) make_store(access);
    if (cure == Cure::plain_add && access.kind == Site::Kind::atomic) make_addition(access);
    if (cure != Cure::removed && (cure != Cure::no_global_memory || in_shared)) return;
    // A store is skipped unless its value is an unlikely one, so the value must still be computed.
    if (access.kind != Site::Kind::load && !is_copy)
      skip_ += Elements(op_, stored_by(access)).fold_into("skip");
    if (!is_copy || !in_shared) skip_ += code("xor.b32 $skip, $skip, {};", unlikely_bits);
    if (access.destinations.empty()) return;
    const Elements loaded(op_, op_.operands[0]);
    if (contains(loaded.names, access.base)) move(access, "", access.offset);  // `p = p->next`
    before_ += loaded.preset(guard_);
  }

  // A group of lanes touches one element in each of several rows, and other warps, or later
  // iterations, touch the elements beside those. The cure transposes that tile. An element's column
  // picks the row that the whole group now takes, so the same elements are touched as before. With
  // a stride of one element there is one row, and the group moves to the start of its span.
  void coalesce(const MemoryAccess& access, const LanePattern& pattern) {
    const std::int64_t size = access.bytes, stride = pattern.stride, group = pattern.group;
    const std::int64_t columns =
        stride == size ? group : std::clamp<std::int64_t>(std::abs(stride) / size, 1, group);
    const std::int64_t pitch = stride == size ? 0 : stride * group / columns;
    const std::uint64_t column_bits = std::bit_ceil<std::uint64_t>(columns) * size - 1;
    // The bits that never vary go into the offset, so an unrolled loop computes one address.
    const auto fixed =
        static_cast<std::int64_t>(pattern.is_always ? pattern.constant_bits & column_bits : 0);
    const std::uint64_t varying = (pattern.is_always ? pattern.varying_bits : ~0ULL) & column_bits;
    const std::string lanes = code("and.b32 $u, $lane, {}; cvt.u32.u64 $t, $at;", group - 1);
    // Only a whole group that has the stride may move.
    const std::string moves =
        pattern.is_always
            ? "%whatif_on"
            : derive(access, 32, "does",
                     lanes + code("mad.lo.s32 $same, $u, {}, $t; activemask.b32 $does;"
                                  "match.any.sync.b32 $same, $same, $does; not.b32 $same, $same;"
                                  "sub.s32 $does, $lane, $u; bfe.u32 $same, $same, $does, {};"
                                  "setp.eq.u32 $go, $same, 0; selp.b32 $does, $on, 0, $go;",
                                  -stride, group));
    move(access,
         lanes + code("add.s32 $t, $t, {1}; mad.lo.s32 $t, $u, {2}, $t; and.b32 $t, $t, {3};"
                      "and.b32 $same, {0}, {5}; mul.lo.s32 $u, $u, $same; and.b32 $same, {0}, {4};"
                      "mad.lo.s32 $t, $t, $same, $u; mad.wide.s32 $at, $t, 1, $at;",
                      moves, (access.offset - fixed) & column_bits, -stride & column_bits,
                      varying & -size, pitch / size - 1, size - stride),
         access.offset + (is_on_ ? fixed * (pitch / size - 1) : 0));
  }

  // Each lane takes banks of its own, in the same 128 bytes. The offset's low bits permute the
  // banks, so that the accesses of an unrolled loop stay different.
  void spread_over_banks(const MemoryAccess& access) {
    const std::int64_t offset = std::max<std::int64_t>(access.offset, 0);
    const std::string spread = code(
        "add.s64 $at, $at, {}; mov.b64 {{$t, $u}}, $at; and.b32 $does, $on, 127;"
        "mul.lo.u32 $same, $lane, {}; lop3.b32 $t, $t, $same, $does, 0xD8;"
        "lop3.b32 $t, $t, {}, $does, 0x78; mov.b64 $at, {{$t, $u}};",
        access.offset - offset, std::max(access.bytes, 4), offset & 127 & -access.bytes);
    move(access, spread, is_on_ ? offset & ~127 : offset);
  }

  void skip_all_but_one_lane(const MemoryAccess& access, const LanePattern& pattern) {
    if (pattern.is_always && pattern.stride == 0 && pattern.group > 1) {
      skip_ += code("and.b32 $does, $lane, {};", pattern.group - 1);
    } else {
      skip_ += code(
          "{}cvt.u32.u64 $t, $wide; activemask.b32 $u; match.any.sync.b32 $t, $t, $u;"
          "mov.u32 $u, %lanemask_lt; and.b32 $does, $t, $u;",
          editor_.load_base("%whatif_wide", access));
    }
    // A real fix adds up the values of all the lanes, so each must still compute its own.
    if (access.kind == Site::Kind::atomic) {
      skip_ += code("mov.b32 $same, {};", unlikely_bits) +
               Elements(op_, stored_by(access)).fold_into("same") +
               code("min.u32 $does, $does, $same;");
    }
    skip_ += code("or.b32 $skip, $skip, $does;");
  }

  // The store is relaxed, because ptxas might merge plain stores, and drop the work behind them.
  void make_store(const MemoryAccess& access) {
    const std::string_view value = stored_by(access);
    const std::size_t count = std::max<std::size_t>(std::ranges::count(value, ',') + 1, 1);
    text_ =
        fmt::format("st{}{}.b{} {}, {};", relaxed(), count > 1 ? fmt::format(".v{}", count) : "",
                    8 * access.bytes / count, address(), value);
  }

  void make_addition(const MemoryAccess& access) {
    if (!is_plain_addition(statement_.word)) return;
    const std::string_view type = op_.modifiers.back();
    const std::string_view sum = access.bytes == 8 ? "%whatif_wide" : "%whatif_t";
    before_ += code("{0} ld{1}.{2} {3}, {4}; add.{2} {3}, {3}, {5};", guard_, relaxed(), type, sum,
                    address(), stored_by(access));
    text_ = fmt::format("st{}.{} {}, {};", relaxed(), type, address(), sum);
  }

  // Returns the modifiers of a relaxed access to the instruction's state space.
  std::string relaxed() const {
    const std::string_view space = op_.modifier({"global", "shared"});
    return fmt::format(".relaxed.cta{}{}", space.empty() ? "" : ".", space);
  }

  // Returns the instruction's address, as earlier cures have left it.
  std::string address() const {
    const std::size_t start = text_.find('[');
    return text_.substr(start, text_.find(']') + 1 - start);
  }

  std::string_view stored_by(const MemoryAccess& access) const {
    const auto address = std::ranges::find(op_.operands, access.operand);
    return op_.operands.end() - address > 1 ? address[1] : "";
  }

  // Returns a register with what `steps` leave in `result`. They find the access's base in $at.
  std::string derive(const MemoryAccess& access, int bits, std::string_view result,
                     const std::string& steps) {
    const std::string all = code("{}", editor_.load_base("%whatif_at", access)) + steps;
    const auto [name, is_new] = registers_.derive(access.base, all);
    if (is_new)
      before_ += all + code(".reg .b{0} {1}; mov.b{0} {1}, %whatif_{2};", bits, name, result);
    return name;
  }

  // Makes the access go to the offset from what `steps` leave in $at.
  void move(const MemoryAccess& access, const std::string& steps, std::int64_t offset) {
    text_ = replace_all(text_, access.operand,
                        fmt::format("[{}+{}]", derive(access, 64, "at", steps), offset));
  }

  const PtxEditor& editor_;
  Registers& registers_;
  const Statement& statement_;
  Instruction op_{statement_};
  bool is_on_;
  std::string guard_;
  std::string text_;  // without its guard
  std::string before_;
  std::string skip_;  // leaves %whatif_skip nonzero in the lanes that skip the instruction
  std::string after_;
};

bool is_on_line(const LineEdit& edit, const PtxEditor::Place& place) {
  return edit.file.empty() ||
         (edit.line == place.line && edit.file == std::filesystem::path(place.path).filename());
}

// Sixteen bytes that a line reaches from one register: its line, opcode, register and offset.
using Run = std::tuple<int, std::string_view, std::string_view, std::int64_t>;

Run run_of(const PtxEditor& editor, const Statement& statement) {
  const auto accesses = accesses_of(statement);
  if (accesses.empty()) return {};
  return {editor.place_of(statement).line, statement.word, accesses[0].base,
          accesses[0].offset & ~15};
}

// ptxas merges the shared accesses of a run, so only the first was counted, but all need the cure.
std::set<Run> runs_with_conflicts(const PtxEditor& editor, const PtxPass& pass) {
  std::set<Run> runs;
  for (const Statement& statement : editor.statements()) {
    if (statement.kind != Statement::Kind::instruction || statement.word.empty() ||
        !editor.is_users(statement))
      continue;
    const PtxEditor::Place& place = editor.place_of(statement);
    for (const LineEdit& edit : pass.edits) {
      if (edit.cure == Cure::no_bank_conflicts && is_on_line(edit, place) &&
          edit.instructions.contains(place.name))
        runs.insert(run_of(editor, statement));
    }
  }
  runs.erase(Run());
  return runs;
}

// Applies each of the pass's edits that is for the instruction.
void cure_instruction(const Statement& statement, const PtxPass& pass,
                      const std::set<Run>& conflicting, Registers& registers, PtxEditor& editor) {
  const PtxEditor::Place& place = editor.place_of(statement);
  std::optional<CuredInstruction> cured;
  for (const LineEdit& edit : pass.edits) {
    const auto pattern = edit.instructions.find(place.name);
    const bool is_listed = pattern != edit.instructions.end();
    if (!is_on_line(edit, place) || !(edit.instructions.empty() || is_listed ||
                                      (edit.cure == Cure::no_bank_conflicts &&
                                       conflicting.contains(run_of(editor, statement)))))
      continue;
    if (!cured) cured.emplace(editor, registers, statement, !pass.is_control);
    cured->apply(edit.cure, is_listed ? pattern->second : LanePattern());
  }
  if (cured) editor.replace(statement, cured->text());
}

}  // namespace

std::string cure_ptx(std::string_view ptx, const FindFile& find_file, const PtxPass& pass) {
  if (pass.edits.empty()) return std::string(ptx);
  PtxEditor editor(ptx, find_file);
  const std::set<Run> conflicting = runs_with_conflicts(editor, pass);
  Registers registers;
  for (const Statement& statement : editor.statements()) {
    if (statement.word == ".address_size") {  // a constant of all zeros would count as unset
      editor.replace(statement, fmt::format("{}\n.const .b32 gpuexp_switch[2] = {{{}, 1}};",
                                            statement.text, pass.is_control ? "0" : "0xFFFFFFFF"));
    }
    if (!editor.is_users(statement)) continue;
    if (statement.kind == Statement::Kind::open && statement.depth == 1) {
      editor.replace(
          statement,
          code("{{ .reg .b32 $on, $lane, $sink, $skip, $does, $same, $t, $u; .reg .pred $go;"
               ".reg .b64 $at, $wide; ld.const.b32 $on, [gpuexp_switch];"
               "mov.u32 $lane, %laneid; mov.b32 $sink, 0;"));
    }
    if (statement.kind == Statement::Kind::instruction && !statement.word.empty())
      cure_instruction(statement, pass, conflicting, registers, editor);
    registers.follow(statement);
  }
  return std::move(editor).text();
}

}  // namespace gpuexp::backend::cuda
