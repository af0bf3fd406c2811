#include "plan/buffers.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "config/keywords.h"
#include "core_types/to_string.h"
#include "expr/compile.h"
#include "plan/calls.h"
#include "plan/data_files/data_file.h"
#include "plan/own_types.h"

namespace gpuexp::plan {
namespace {

using config::Expression;

std::size_t buffer_index(const Context& context, const expr::Term& term) {
  const auto& names = context.planned.buffer_names;
  return std::ranges::find(names, term.name) - names.begin();
}

// The expression may read those buffers that `point` has so far and that are filled by then.
expr::Program compile_contents(const Expression& expression, std::string_view stream,
                               bool after_setup, const Context& context, const Point& point) {
  const auto readable = [&](const expr::Term& term) {
    const std::size_t index = buffer_index(context, term);
    const bool is_set_up = after_setup && !context.planned.experiment.setup.empty();
    if (index < point.buffers.size() && (point.buffers[index].init || is_set_up)) return index;
    if (!after_setup && term.name == stream)
      throw InputError(
          expression.position_of(term),
          "'{}' has no starting contents to read: its `init` cannot read its own elements; work "
          "each one out from i, or load them with `init: {{file: a.npy}}`",
          term.name);
    throw InputError(expression.position_of(term),
                     "'{}' has no starting contents to read; give it an `init`{}", term.name,
                     index < point.buffers.size()
                         ? ", as in `init: rand()`, or read an input buffer instead"
                         : " that does not read this buffer");
  };
  expr::Program program = expr::compile(expression, context.scope, {.buffer = readable});
  program.seed = expr::stream_of(point.sampling.seed, stream);
  return program;
}

DataFile data_of(const config::Path& path, std::optional<ElementType> wanted,
                 const Context& context) {
  const std::string tensor = path.tensor ? path.tensor->text : "";
  const Value* named = expr::look_up(context.scope, tensor);
  return inspect(context.file(path), named != nullptr ? to_string(*named) : tensor, wanted,
                 path.written.at);
}

// Refuses a file with the buffer's extents in another order. Any other shape is a valid reshape.
void refuse_transposed(const DataFile& file, const Buffer& buffer) {
  const Shape& held = file.layout.shape;
  if (held == buffer.shape || !std::ranges::is_permutation(held, buffer.shape) ||
      std::ranges::count(held, 1) + 1 >= std::ssize(held))
    return;
  throw InputError(file.at,
                   "'{}' has the shape [{}], but '{}' has [{}]; write its `shape` in the file's "
                   "order, or save the array transposed, or to take the elements as they lie, give "
                   "a `size` in place of `shape`",
                   file.path.filename().string(), fmt::join(held, ", "), buffer.name,
                   fmt::join(buffer.shape, ", "));
}

Buffer resolve_buffer(const config::Buffer& given, const Context& context, const Point& point) {
  Buffer buffer{.name = given.name};
  if (given.type) buffer.type = declared_type(*given.type, context);
  buffer.shape = context.extents(given.shape, "a size");
  buffer.size =
      std::reduce(buffer.shape.begin(), buffer.shape.end(), std::int64_t{1}, std::multiplies());
  if (!given.init) return buffer;
  if (const auto* expression = std::get_if<Expression>(&*given.init)) {
    buffer.init = compile_contents(*expression, buffer.name, false, context, point);
    return buffer;
  }
  const DataFile file = data_of(std::get<config::Path>(*given.init),
                                given.type ? std::optional(buffer.type) : std::nullopt, context);
  const ArrayLayout& layout = file.layout;
  if (!given.type && !layout.type) {
    throw InputError(given.at,
                     "the file does not say what type it holds; give '{}' one, as in `type: float`",
                     given.name);
  }
  if (!given.type) buffer.type = *layout.type;
  if (given.shape.empty()) {
    buffer.size = layout.size_bytes / size_of(layout.type.value_or(buffer.type));
    buffer.shape = layout.shape.empty() ? Shape{buffer.size} : layout.shape;
  }
  refuse_transposed(file, buffer);
  check_fits(file, buffer.name, buffer.type, buffer.size);
  buffer.init = file;
  return buffer;
}

Symbol resolve_symbol(const config::Symbol& given, const Context& context, const Point& point) {
  const auto& [name, at] = given.name;
  if (const auto* path = std::get_if<config::Path>(&given.init)) {
    // Only the compiler knows a symbol's type, so `bind` inspects the file again.
    return {name, data_of(*path, ElementType::uint8, context), at};
  }
  return {
      name,
      compile_contents(std::get<Expression>(given.init), "symbol " + name, false, context, point),
      at};
}

// Returns null if no rule is given. Otherwise it takes the layers below the rule's off `layers`.
const config::Rule* rule_for(const std::string& buffer,
                             std::vector<const config::Settings*>& layers) {
  for (; !layers.empty(); layers.pop_back()) {
    for (const auto& [name, rule] : layers.back()->rules) {
      if (name == buffer) return &rule;
    }
    if (layers.back()->every_rule) return &*layers.back()->every_rule;
  }
  return nullptr;
}

Contents resolve_answer(const config::Contents& answer, const Buffer& buffer,
                        const Context& context, const Point& point) {
  if (const auto* expression = std::get_if<Expression>(&answer)) {
    return compile_contents(*expression, buffer.name, true, context, point);
  }
  DataFile file = data_of(std::get<config::Path>(answer), buffer.type, context);
  check_fits(file, buffer.name, buffer.type, buffer.size);
  refuse_transposed(file, buffer);
  return file;
}

Rule resolve_rule(const Buffer& buffer, const Context& context, const Point& point,
                  std::vector<Call>& tests) {
  Rule rule = default_rule(buffer.type);
  std::vector<const config::Settings*> layers = context.layers;
  const config::Rule* given = rule_for(buffer.name, layers);
  if (given == nullptr) return rule;
  if (given->test) {
    Context of_test = context;
    of_test.layers = layers;
    Call& test = tests.emplace_back(resolve_calls(*given->test, of_test, point.buffers).front());
    if (test.python) test.python->is_test = true;
    return {.as = Rule::As::test};
  }

  const auto is = [&](const std::optional<Expression>& word, const config::Keywords& keywords,
                      std::string_view wanted) {
    return word && keywords.words[keywords.index_of(context.word(*word))] == wanted;
  };
  if (is(given->word, config::rule_words, "skip")) rule.as = Rule::As::skip;
  if (is(given->as, config::comparisons, "sum")) rule.as = Rule::As::sum;
  if (is(given->as, config::comparisons, "sorted")) rule.as = Rule::As::sorted;
  rule.nan_ok = is(given->nan, config::nan_words, "ok");
  if (is(given->word, config::rule_words, "exact") ||
      (given->exact && context.holds(*given->exact))) {
    rule.atol = rule.rtol = 0;
  }
  if (given->rtol) rule.rtol = context.real(*given->rtol, "`rtol`", 0);
  if (given->atol) rule.atol = context.real(*given->atol, "`atol`", 0);
  rule.is_default &= !given->rtol && !rule.atol;
  const auto* file = given->answer ? std::get_if<config::Path>(&*given->answer) : nullptr;
  if (file != nullptr && context.at_check) return rule;
  if (given->answer) rule.answer = resolve_answer(*given->answer, buffer, context, point);
  const auto* total =
      rule.as == Rule::As::sum && rule.answer ? std::get_if<expr::Program>(&*rule.answer) : nullptr;
  if (total != nullptr && expr::uses(*total, expr::Op::index)) {
    throw InputError(total->at,
                     "with `as: sum`, `equals` is the total, so it cannot use i; give a number, or "
                     "leave it out and add `reference: {cpu: FUNCTION}`");
  }
  return rule;
}

// Returns the advice for a fault in computing an element, or in storing its value, `number`.
std::string element_advice(expr::Fault fault, const expr::Program& program, expr::Number number,
                           ElementType type) {
  if (fault != expr::Fault::does_not_fit || number.is_real || !name_of(type).starts_with("uint") ||
      size_of(type) == 8)
    return advice_for(fault, program);
  return fmt::format(
      "; it is {}, so use another type, or to wrap it around as C does, write ({}) & {:#x}",
      number.whole, program.text, (std::int64_t{1} << (8 * size_of(type))) - 1);
}

void precheck_program(const std::optional<Contents>& contents, std::string_view name,
                      ElementType type, std::int64_t size) {
  const auto* program = contents ? std::get_if<expr::Program>(&*contents) : nullptr;
  if (program == nullptr || expr::uses(*program, expr::Op::read)) return;
  const expr::StackMachine machine{program->code.data(), static_cast<int>(program->code.size()),
                                   program->seed};
  for (const std::int64_t i : {std::int64_t{0}, std::int64_t{1} % size, size / 2, size - 1}) {
    expr::Fault fault = expr::Fault::none;
    const expr::Number number = expr::evaluate(machine, i, fault);
    std::int64_t cell = 0;
    if (fault == expr::Fault::none) fault = expr::store({&cell, type, 1}, 0, number);
    if (fault == expr::Fault::none) continue;
    const bool is_about_type = fault == expr::Fault::fraction || fault == expr::Fault::does_not_fit;
    throw InputError(program->at, "'{}' {}, at i = {} of '{}'{}{}", program->text, describe(fault),
                     i, name, is_about_type ? fmt::format(" ({})", name_of(type)) : "",
                     element_advice(fault, *program, number, type));
  }
}

}  // namespace

Show resolve_show(const std::string& name, const Expression& figure, const Context& context) {
  using Of = Show::Aggregate::Of;
  Show show{.name = name};
  const auto add_aggregate = [&](const expr::Term& term) {
    const Of of = term.op == expr::Op::min ? Of::min : term.op == expr::Op::max ? Of::max : Of::sum;
    show.aggregates.push_back({of, buffer_index(context, term)});
    return show.aggregates.size() - 1;
  };
  show.program = expr::compile(figure, context.scope, {.aggregate = add_aggregate});
  return show;
}

void resolve_buffers(const Context& context, Point& point) {
  const config::Experiment& experiment = context.planned.experiment;
  for (const config::Buffer& buffer : experiment.buffers) {
    point.buffers.push_back(resolve_buffer(buffer, context, point));
  }
  for (const config::Symbol& symbol : experiment.symbols) {
    point.symbols.push_back(resolve_symbol(symbol, context, point));
  }
  for (std::size_t k = 0; k < experiment.buffers.size(); ++k) {
    const auto& variable = experiment.buffers[k].symbol;
    if (!variable) continue;
    if (std::ranges::count(point.symbols, variable->text, &Symbol::name) > 0) {
      const bool is_shared = std::ranges::any_of(point.symbols, [&](const Symbol& other) {
        return other.buffer && other.name == variable->text;
      });
      throw InputError(
          variable->at, "'{}' is also {}", variable->text,
          is_shared
              ? "another buffer's `symbol`; give each buffer a variable of its own"
              : "under `symbols`; remove it there, and give its contents as this buffer's `init`");
    }
    point.symbols.push_back({.name = variable->text, .at = variable->at, .buffer = k});
  }
  for (const auto& [name, figure] : experiment.shows) {
    point.shows.push_back(resolve_show(name, figure, context));
  }
}

void resolve_rules(const Context& context, const Point& point, Variant& variant) {
  variant.rules.reserve(point.buffers.size());
  for (std::size_t k = 0; k < point.buffers.size(); ++k) {
    const bool is_used = context.buffers[declared_index(point.buffers, k)] == k;
    variant.rules.push_back(is_used ? resolve_rule(point.buffers[k], context, point, variant.tests)
                                    : Rule{.as = Rule::As::skip});
  }
}

void precheck_programs(const Point& point) {
  for (const Symbol& symbol : point.symbols) {
    if (!symbol.buffer) precheck_program(symbol.init, symbol.name, ElementType::float64, 1);
  }
  for (std::size_t k = 0; k < point.buffers.size(); ++k) {
    const Buffer& buffer = point.buffers[k];
    precheck_program(buffer.init, buffer.name, buffer.type, buffer.size);
    for (const Variant& variant : point.variants) {
      const Rule& rule = variant.rules[k];
      const bool is_total = rule.as == Rule::As::sum;
      precheck_program(rule.answer, buffer.name, is_total ? ElementType::float64 : buffer.type,
                       is_total ? 1 : buffer.size);
    }
  }
}

}  // namespace gpuexp::plan
