#include "plan/sweeps/sweep.h"

#include <algorithm>
#include <set>

#include "core_types/to_string.h"
#include "plan/sweeps/range.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

using config::Axis;

void bind_row(const Axis& axis, std::size_t row, expr::Scope& scope, const Params& changes = {}) {
  for (std::size_t k = 0; k < axis.names.size(); ++k) {
    const Value* changed = expr::look_up(changes, axis.names[k]);
    scope.emplace_back(axis.names[k], changed != nullptr ? *changed
                                      : axis.range       ? Range(*axis.range, scope)[row]
                                                   : expr::value_of(axis.rows[row][k], scope));
  }
}

// Converts a real number with no fraction to an integer, so that 2 and 2.0 compare equal.
Value canonical(const Value& value) {
  const auto* real = std::get_if<double>(&value);
  const expr::Number number =
      real == nullptr ? expr::real_number(0) : expr::whole_if_possible(*real);
  return number.is_real ? value : number.whole;
}

// Whether the row just appended to `scope`, from index `base`, differs from all rows in `seen`.
bool is_new_row(const Axis& axis, std::size_t row, const expr::Scope& scope, std::size_t base,
                std::set<std::vector<Value>>& seen) {
  if (axis.rows.size() < 2 || axis.keeps_repeats) return true;
  std::vector<Value> values;
  for (std::size_t k = base; k < scope.size(); ++k) values.push_back(canonical(scope[k].second));
  if (seen.insert(std::move(values)).second) return true;
  if (axis.may_repeat) return false;
  const Params repeated(scope.begin() + static_cast<std::ptrdiff_t>(base), scope.end());
  const bool divides = std::holds_alternative<std::int64_t>(repeated[0].second) &&
                       contains(axis.rows[row][0].text, '/');
  const bool is_shape = axis.names.size() == 1 && axis.rows.size() == 2 &&
                        axis.rows[0][0].text == axis.rows[1][0].text;
  throw InputError(axis.rows[row][0].at, "a repeated value: {} is in this list twice; {}",
                   to_string(repeated),
                   divides ? "`/` rounds integers down, so write 1.0 / 2 for 1 / 2, or remove one"
                   : is_shape ? "a list in `params` is a sweep, so for two dimensions use two "
                                "parameters, as in `block: [bx, by]` in `launch`"
                              : "remove one");
}

}  // namespace

struct Sweep::Walk {
  const Sweep& sweep;
  expr::Scope& scope;
  const std::function<bool(const Coordinates&)>& visit;
  Coordinates coordinates;
  double pruned = 0;

  bool descend(std::size_t level) {
    if (!sweep.meets_conditions(level, scope)) {
      if (++pruned <= max_tested) return true;
      throw InputError(sweep.axes_.front()->at,
                       "this is over the limit of 50,000,000 combinations for `where` to test; "
                       "sweep fewer values");
    }
    if (level == sweep.axes_.size()) return visit(coordinates);

    const Axis& axis = *sweep.axes_[level];
    const auto range = axis.range ? std::optional(Range(*axis.range, scope)) : std::nullopt;
    const std::size_t base = scope.size();
    std::set<std::vector<Value>> seen;
    bool go_on = true;
    for (std::size_t k = 0; go_on && k < (range ? range->size() : axis.rows.size()); ++k) {
      if (range) {
        scope.emplace_back(axis.names[0], (*range)[k]);
      } else {
        bind_row(axis, k, scope);
      }
      if (axis.swept) coordinates.push_back(static_cast<std::uint32_t>(k));
      if (is_new_row(axis, k, scope, base, seen)) go_on = descend(level + 1);
      if (axis.swept) coordinates.pop_back();
      scope.resize(base);
    }
    return go_on;
  }
};

Sweep::Sweep(std::vector<const Axis*> axes, std::span<const config::Expression> where)
    : axes_(std::move(axes)), conditions_(axes_.size() + 1) {
  std::size_t level = 0;  // never decreases, so a condition also guards later conditions
  for (const config::Expression& condition : where) {
    for (const std::string_view name : condition.names()) {
      for (std::size_t k = level; k < axes_.size(); ++k) {
        if (contains(axes_[k]->names, name)) level = k + 1;
      }
    }
    conditions_[level].push_back(&condition);
  }
}

std::size_t Sweep::rank() const { return std::ranges::count(axes_, true, &Axis::swept); }

bool Sweep::meets_conditions(std::size_t level, const expr::Scope& scope) const {
  return std::ranges::all_of(conditions_[level], [&](const auto* condition) {
    return expr::number_of(*condition, scope).is_true();
  });
}

void Sweep::walk(expr::Scope& scope, const std::function<bool(const Coordinates&)>& visit) const {
  Walk{*this, scope, visit}.descend(0);
}

std::optional<Coordinates> Sweep::follow(
    expr::Scope& scope, const std::function<std::size_t(std::size_t)>& choose) const {
  Coordinates coordinates;
  for (std::size_t level = 0; meets_conditions(level, scope); ++level) {
    if (level == axes_.size()) return coordinates;
    const Axis& axis = *axes_[level];
    const auto range = axis.range ? std::optional(Range(*axis.range, scope)) : std::nullopt;
    const std::size_t values = range ? range->size() : axis.rows.size();
    if (values == 0) break;
    const std::size_t k = axis.swept ? static_cast<std::uint32_t>(choose(values)) : 0;
    if (k >= values) break;
    if (axis.swept) coordinates.push_back(k);
    if (range) {
      scope.emplace_back(axis.names[0], (*range)[k]);
      continue;
    }
    const std::size_t base = scope.size();
    std::set<std::vector<Value>> seen;
    for (std::size_t row = axis.may_repeat ? 0 : k; row <= k; ++row) {
      scope.resize(base);
      bind_row(axis, row, scope);
      if (axis.may_repeat && !is_new_row(axis, row, scope, base, seen) && row == k) return {};
    }
  }
  return {};
}

bool Sweep::follow(expr::Scope& scope, const Coordinates& coordinates) const {
  auto next = coordinates.begin();
  return coordinates.size() == rank() && follow(scope, [&](std::size_t) { return *next++; });
}

std::optional<Coordinates> Sweep::locate(expr::Scope scope, const Params& values) const {
  const auto is_given = [&](const Params::value_type& bound) {
    const Value* given = expr::look_up(values, bound.first);
    return given != nullptr && canonical(*given) == canonical(bound.second);
  };
  Coordinates coordinates;
  for (std::size_t level = 0; level < axes_.size(); ++level) {
    if (!meets_conditions(level, scope)) return {};
    const Axis& axis = *axes_[level];
    const auto base = std::ssize(scope);
    const auto fits = [&] {
      return !axis.swept || std::all_of(scope.begin() + base, scope.end(), is_given);
    };
    std::size_t k = 0;
    if (const Value* given = expr::look_up(values, axis.names[0]); axis.range) {
      const Range range(*axis.range, scope);
      k = range.nearest_to(given != nullptr ? number_in(*given).value_or(0) : 0);
      scope.emplace_back(axis.names[0], range[k]);
    } else {
      for (bind_row(axis, k, scope); !fits() && k + 1 < axis.rows.size();
           bind_row(axis, ++k, scope))
        scope.resize(base);
    }
    if (!fits()) return {};
    if (axis.swept) coordinates.push_back(k);
  }
  return coordinates;
}

void Sweep::bind(std::span<const std::uint32_t> coordinates, expr::Scope& scope,
                 const Params& changes) const {
  std::size_t next = 0;
  for (const Axis* axis : axes_)
    bind_row(*axis, axis->swept ? coordinates[next++] : 0, scope, changes);
}

Sweep::Guess Sweep::guess(expr::Scope& scope, std::mt19937_64& random) const {
  double paths = 1;
  const auto choose = [&](std::size_t values) {
    paths *= static_cast<double>(values);
    return random() % values;
  };
  try {
    const bool is_kept = follow(scope, choose).has_value();
    return {is_kept ? paths : 0, paths};
  } catch (const InputError&) {  // `walk` reports the first error later
    return {0, paths};
  }
}

bool replace(std::vector<Axis>& axes, const Axis& replacement) {
  const auto is_replaced = [&](const std::string& name) {
    return contains(replacement.names, name);
  };
  const auto first = std::ranges::find_if(
      axes, [&](const Axis& axis) { return std::ranges::any_of(axis.names, is_replaced); });
  if (first == axes.end()) return false;
  for (auto axis = axes.insert(first, replacement) + 1; axis != axes.end(); ++axis) {
    for (auto k = std::ssize(axis->names) - 1; k >= 0; --k) {
      if (!is_replaced(axis->names[k])) continue;
      axis->names.erase(axis->names.begin() + k);
      for (auto& row : axis->rows) row.erase(row.begin() + k);
      axis->may_repeat = true;
    }
  }
  std::erase_if(axes, [](const Axis& axis) { return axis.names.empty(); });
  return true;
}

}  // namespace gpuexp::plan
