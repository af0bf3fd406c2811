#include "expr/compile.h"

namespace gpuexp::expr {
namespace {

using Kind = Term::Kind;

struct Compiler {
  const Expression& expression;
  const Scope& scope;
  const BufferResolver& resolver;
  std::vector<Instruction> code;

  std::size_t add(Op op, std::int64_t operand = 0) {
    code.push_back({static_cast<std::int64_t>(op), operand});
    return code.size() - 1;
  }

  // Points the jump at the next instruction to be added.
  void patch_jump(std::size_t jump) {
    code[jump].operand = static_cast<std::int64_t>(code.size() - jump - 1);
  }

  // Folds a constant term. A term that faults is not folded, since no element may take its branch.
  std::optional<Number> constant(const Term& term) const {
    const bool is_parameter = term.kind == Kind::name && resolver.aggregate;
    if (term.varies && !is_parameter && term.kind != Kind::size_of) return std::nullopt;
    Evaluator evaluator{expression, scope};
    const Number number = evaluator.number(term);
    return evaluator.fault == Fault::none ? std::optional(number) : std::nullopt;
  }

  void emit_choice(const Term& term, int stack_depth) {
    if (const auto condition = constant(term.operands[0])) {
      emit(term.operands[condition->is_true() ? 1 : 2], stack_depth);
      return;
    }
    emit(term.operands[0], stack_depth);
    const std::size_t to_second = add(Op::jump_if_false);
    emit(term.operands[1], stack_depth);
    const std::size_t to_end = add(Op::jump);
    patch_jump(to_second);
    emit(term.operands[2], stack_depth);
    patch_jump(to_end);
  }

  void emit(const Term& term, int stack_depth) {
    if (stack_depth >= Stack::capacity) {
      throw InputError(expression.position_of(term),
                       "nesting is over the limit of {} unfinished operations for each element; "
                       "write a + (b + c) as b + c + a",
                       Stack::capacity);
    }
    if (const auto number = constant(term)) {
      add(number->is_real ? Op::real : Op::whole,
          number->is_real ? bit_cast<std::int64_t>(number->real) : number->whole);
    } else if (term.kind == Kind::name) {
      add(Op::index);
    } else if (term.kind == Kind::choice) {
      emit_choice(term, stack_depth);
    } else if (term.kind == Kind::aggregate) {
      add(Op::whole, static_cast<std::int64_t>(resolver.aggregate(term)));
      add(Op::read, 0);
    } else {
      for (const Term& operand : term.operands) emit(operand, stack_depth++);
      const bool reads = term.kind == Kind::element;
      add(term.op, reads ? static_cast<std::int64_t>(resolver.buffer(term)) : term.number.whole);
    }
  }
};

}  // namespace

Program compile(const Expression& expression, const Scope& scope, const BufferResolver& resolver) {
  Compiler compiler{expression, scope, resolver};
  compiler.emit(*expression.root, 0);
  return {.code = std::move(compiler.code), .text = expression.text, .at = expression.at};
}

std::uint64_t stream_of(std::uint64_t seed, std::string_view name) {
  for (const unsigned char c : name) seed = mix(mix(seed) ^ c);
  return seed;
}

}  // namespace gpuexp::expr
