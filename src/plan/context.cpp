#include "plan/context.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/keywords.h"
#include "core_types/to_string.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

[[noreturn]] void refuse_value(const config::Expression& expression, const expr::Scope& scope,
                               const Value& value, const std::string& rule,
                               std::string_view advice = "") {
  const std::string text = to_string(value);
  if (text == expression.text) throw InputError(expression.at, "{}, not {}", rule, text);
  expr::refuse(expression, scope, "is " + text, ", but " + rule + std::string(advice));
}

}  // namespace

bool Context::lacks_param_of(const config::Expression& expression) const {
  return std::ranges::any_of(expression.names(), [&](std::string_view name) {
    return planned.varied.contains(name) && expr::look_up(scope, name) == nullptr;
  });
}

config::Text Context::word(const config::Expression& expression) const {
  return {to_string(expr::value_of(expression, scope)), expression.at};
}

std::filesystem::path Context::file(const config::Path& path) const {
  if (!path.found.empty()) return path.found;
  const Value* value = expr::look_up(scope, path.written.text);
  return config::find_file(
      planned.experiment.directory,
      {value == nullptr ? path.written.text : to_string(*value), path.written.at});
}

std::int64_t Context::whole(const config::Expression& expression, std::string_view what,
                            std::int64_t min, std::int64_t max) const {
  const std::int64_t value = expr::whole_of(expression, scope);
  if (value >= min && value <= max) return value;
  std::string advice = "; change it, or the parameters that it uses";
  if (expression.names().empty()) advice = "";
  if (expr::look_up(scope, expression.text) != nullptr) {
    advice = fmt::format("; change '{}' where it is set{}", expression.text,
                         value == 0 ? ", and if that divides, round up with ceil(a / b)" : "");
  }
  if (value == 0 && contains(expression.text, '/') && !contains(expression.text, "ceil"))
    advice = fmt::format("; `/` rounds down, so write ceil({})", expression.text);
  refuse_value(expression, scope, value,
               value < min ? fmt::format("{} must be at least {}", what, min)
                           : fmt::format("{} must be at most {}", what, max),
               advice);
}

Shape Context::extents(const std::vector<config::Expression>& given, std::string_view what) const {
  Shape shape;
  std::int64_t max = INT64_MAX;
  for (const config::Expression& extent : given)
    max /= shape.emplace_back(whole(extent, what, 1, max));
  return shape;
}

double Context::real(const config::Expression& expression, std::string_view what,
                     double min) const {
  const double value = expr::number_of(expression, scope).as_real();
  if (value >= min) return value;
  refuse_value(expression, scope, value, fmt::format("{} must be at least {}", what, min));
}

double Context::seconds(const config::Expression& expression, std::string_view what) const {
  constexpr double max_s = 1e6;  // keeps the clock's arithmetic in range
  const double given = expr::number_of(expression, scope).as_real();
  if (given > 0) return std::min(given, max_s);
  std::string_view advice = what == "`timeout`"
                                ? "; it cannot be turned off, so give a long one, such as 3600"
                                : "; give a time, such as 0.5 or 10";
  if (given == 0 && contains(expression.text, '/'))
    advice = "; `/` rounds integers down, so write 1.0 / 2 for 1 / 2";
  throw InputError(expression.at, "{} must be more than 0 seconds, not {}{}", what, given, advice);
}

bool Context::holds(const config::Expression& condition) const {
  return expr::number_of(condition, scope).is_true();
}

}  // namespace gpuexp::plan
