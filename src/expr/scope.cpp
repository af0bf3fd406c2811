#include "expr/scope.h"

#include <fmt/core.h>

#include <algorithm>

#include "core_types/to_string.h"
#include "expr/names.h"
#include "expr/program.h"
#include "support/text.h"

namespace gpuexp::expr {
namespace {

using Kind = Term::Kind;

Value to_value(Number number) { return number.is_real ? Value(number.real) : Value(number.whole); }

// Type names and cache modes compare equal in any spelling. Other words must match exactly.
std::string canonical_word(const std::string& word) {
  if (const auto type = parse_element_type(word)) return std::string(name_of(*type));
  const std::string lower = to_lower(word);
  return lower == name_of(Cache::cold) || lower == name_of(Cache::warm) ? lower : word;
}

bool asks_for_real(const Term& term, const Scope& scope) {
  const Value* value = term.kind == Kind::name ? look_up(scope, term.name) : nullptr;
  return term.has_point || (value != nullptr && std::holds_alternative<double>(*value)) ||
         std::ranges::any_of(term.operands, [&](const Term& t) { return asks_for_real(t, scope); });
}

std::optional<BufferPointer> find_pointer(const Term& term, Evaluator& evaluator,
                                          std::span<const std::string> buffers) {
  if (term.kind == Kind::choice) return find_pointer(evaluator.chosen(term), evaluator, buffers);
  if (term.kind == Kind::name) {
    const Value value = evaluator.value(term);
    const auto* word = std::get_if<std::string>(&value);
    if (word == nullptr) return std::nullopt;
    const auto found = std::ranges::find(buffers, *word);
    if (found != buffers.end()) return BufferPointer{found - buffers.begin()};
    return is_null(*word) ? std::optional(BufferPointer{}) : std::nullopt;
  }
  if (term.kind != Kind::operation || (term.op != Op::add && term.op != Op::subtract)) return {};
  for (int side = 0; side < (term.op == Op::add ? 2 : 1); ++side) {
    auto pointer = find_pointer(term.operands[side], evaluator, buffers);
    if (!pointer || !pointer->buffer) continue;
    const std::int64_t step = to_whole(evaluator.number(term.operands[1 - side]), evaluator.fault);
    pointer->offset = apply_to_wholes(term.op, pointer->offset, step, evaluator.fault).whole;
    return pointer;
  }
  return std::nullopt;
}

}  // namespace

const Value* look_up(const Scope& scope, std::string_view name) {
  const auto found =
      std::ranges::find(scope.rbegin(), scope.rend(), name, &Scope::value_type::first);
  if (found != scope.rend()) return &found->second;
  const auto* fixed = std::ranges::find(device_names, to_lower(name));
  return fixed != device_names.end() && *fixed != name ? look_up(scope, *fixed) : nullptr;
}

const Term& Evaluator::chosen(const Term& choice) {
  return choice.operands[number(choice.operands[0]).is_true() ? 1 : 2];
}

Value Evaluator::value(const Term& term) {
  if (term.kind == Kind::choice) return value(chosen(term));
  if (term.kind == Kind::word) return term.name;
  if (term.kind != Kind::name) return to_value(number(term));
  if (const Value* found = look_up(scope, term.name)) return *found;
  return truth_of(term.name) ? to_lower(term.name) : term.name;
}

Number Evaluator::number(const Term& term) {
  switch (term.kind) {
    case Kind::number:
      return term.number;
    case Kind::name:
    case Kind::word:
      return as_number(value(term), term);
    case Kind::choice:
      return number(chosen(term));
    case Kind::operation:
      return term.op >= Op::less ? compare_values(term) : operate(term);
    case Kind::size_of: {
      const std::string type = to_string(value(term.operands[0]));
      if (const auto bytes = size_of_type(type)) return whole_number(*bytes);
      throw InputError(
          expression.position_of(term.operands[0]), "unknown type '{}'{}", type,
          did_you_mean(type, element_type_names())
              .value_or("; sizeof takes a built-in type, so write a buffer's bytes like n * "
                        "sizeof(float), and those of the source's own types as a number"));
    }
    default:
      throw InputError(expression.position_of(term),
                       "this has no value before the run; write a number or a parameter here, or "
                       "in sizeof( ) a type");
  }
}

Number Evaluator::operate(const Term& term) {
  const Number first = number(term.operands[0]);
  const Number second = term.op < Op::add ? first : number(term.operands[1]);
  if (fault != Fault::none) return {};
  return term.op < Op::add ? apply(term.op, first, fault) : apply(term.op, first, second, fault);
}

Number Evaluator::compare_values(const Term& term) {
  const Value left = value(term.operands[0]);
  const Value right = value(term.operands[1]);
  const auto* left_word = std::get_if<std::string>(&left);
  const auto* right_word = std::get_if<std::string>(&right);
  if (left_word != nullptr && right_word != nullptr) {
    return truth(compare(term.op, canonical_word(*left_word), canonical_word(*right_word)));
  }
  const Number first = as_number(left, term.operands[0]);
  return apply(term.op, first, as_number(right, term.operands[1]), fault);
}

Number Evaluator::as_number(const Value& value, const Term& term) const {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return whole_number(*whole);
  if (const auto* real = std::get_if<double>(&value)) return real_number(*real);
  const auto& word = std::get<std::string>(value);
  if (const auto holds = truth_of(word)) return truth(*holds);

  if (term.kind != Kind::name) {
    throw InputError(expression.position_of(term),
                     "expected a number, not the word '{}'; write a number, or add it to `params`",
                     word);
  }
  if (look_up(scope, term.name) == nullptr)
    refuse_name(expression, term, collect(scope, &Scope::value_type::first));
  if (size_of_type(word)) {
    throw InputError(
        expression.position_of(term),
        "expected a number, but '{0}' is the word '{1}'; for that type's bytes, write sizeof({0})",
        term.name, word);
  }
  if (look_up(scope, word) == nullptr) {
    throw InputError(expression.position_of(term),
                     "expected a number, but '{0}' is the word '{1}'; give '{0}' a number, since "
                     "'{1}' is not a parameter here, and the source's macros are not visible",
                     term.name, word);
  }
  throw InputError(expression.position_of(term),
                   "expected a number, but '{0}' is the word '{1}'; give '{0}' a number, or to use "
                   "the parameter '{1}', set it before '{0}'",
                   term.name, word);
}

void Evaluator::refuse_any_fault() const {
  if (fault != Fault::none) refuse(expression, scope, describe(fault), advice_for(fault));
}

Value value_of(const Expression& expression, const Scope& scope) {
  Evaluator evaluator{expression, scope};
  Value value = evaluator.value(*expression.root);
  evaluator.refuse_any_fault();
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr || asks_for_real(*expression.root, scope)) return value;
  return to_value(whole_if_possible(*real));
}

Number number_of(const Expression& expression, const Scope& scope) {
  Evaluator evaluator{expression, scope};
  const Number number = evaluator.number(*expression.root);
  evaluator.refuse_any_fault();
  return number;
}

std::int64_t whole_of(const Expression& expression, const Scope& scope) {
  Evaluator evaluator{expression, scope};
  const std::int64_t whole = to_whole(number_of(expression, scope), evaluator.fault);
  evaluator.refuse_any_fault();
  return whole;
}

std::optional<BufferPointer> pointer_of(const Expression& expression, const Scope& scope,
                                        std::span<const std::string> buffers) {
  Evaluator evaluator{expression, scope};
  const auto pointer = find_pointer(*expression.root, evaluator, buffers);
  evaluator.refuse_any_fault();
  return pointer;
}

void refuse(const Expression& expression, const Scope& scope, std::string_view problem,
            std::string_view advice) {
  Params used;
  for (const std::string_view name : expression.names()) {
    const Value* value = look_up(scope, name);
    const bool listed = contains(used, name, &Params::value_type::first);
    if (value != nullptr && !listed) used.emplace_back(name, *value);
  }
  const std::string values = used.empty() ? "" : fmt::format(" ({})", to_string(used));
  throw InputError(expression.at, "'{}' {}{}{}", expression.text, problem, values, advice);
}

}  // namespace gpuexp::expr
