#include "plan/planned_experiment.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/params.h"
#include "core_types/to_string.h"
#include "expr/names.h"

namespace gpuexp::plan {
namespace {

using config::Axis;
using config::Expression;
using NameSet = std::set<std::string_view>;

bool uses_any(const Axis& axis, const NameSet& names) {
  return std::ranges::any_of(config::expressions_of(axis), [&](const Expression* value) {
    return std::ranges::any_of(value->names(), [&](auto name) { return names.contains(name); });
  });
}

// Returns the experiment's parameters that depend on `changed`, and adds their names to it.
std::vector<const Axis*> dependent_params(const config::Experiment& experiment, const NameSet& own,
                                          NameSet& changed) {
  std::vector<const Axis*> found;
  for (const Axis& axis : experiment.params) {
    const auto is_own = [&](const std::string& name) { return own.contains(name); };
    if (changed.empty() || std::ranges::all_of(axis.names, is_own) || !uses_any(axis, changed))
      continue;
    if (axis.swept) {
      throw InputError(axis.at,
                       "'{}' is swept over values that a variant's parameters change; remove it "
                       "here, and list it in the `params` of each variant that uses it",
                       axis.names[0]);
    }
    changed.insert(axis.names[0]);
    found.push_back(&axis);
  }
  return found;
}

// Returns a variant's own parameters, and the experiment's that must be recomputed from them: with
// `blocks: n / block`, a variant that sets `block` gets `blocks` to match.
std::vector<const Axis*> axes_of(const config::Variant& variant,
                                 const config::Experiment& experiment) {
  std::vector<const Axis*> axes;
  std::vector<const Axis*> stale;
  NameSet own;
  for (const Axis& axis : variant.params) {
    NameSet stale_names;
    for (const Axis* dependent : stale) stale_names.insert(dependent->names[0]);
    if (uses_any(axis, stale_names)) axes.insert(axes.end(), stale.begin(), stale.end());
    axes.push_back(&axis);
    own.insert(axis.names.begin(), axis.names.end());
    NameSet changed = own;
    stale = dependent_params(experiment, own, changed);
  }
  axes.insert(axes.end(), stale.begin(), stale.end());
  return axes;
}

void check_shared_unchanged(const config::Experiment& experiment, const NameSet& changed) {
  const auto check_name = [&](std::string_view name, const Position& at, std::string_view what) {
    if (!changed.contains(name)) return;
    throw InputError(at,
                     "a variant's `params` change '{}', but cannot change {}, which all variants "
                     "share; move the variant's values to the experiment's `params`, or {}",
                     name, what,
                     what == "a buffer's size"
                         ? "write a size here that is enough for every variant"
                         : "give the variant's parameter another name");
  };
  const auto check = [&](const Expression& expression, std::string_view what,
                         bool has_index = false) {
    for (const std::string_view name : expression.names()) {
      if (!has_index || name != "i") check_name(name, expression.at, what);
    }
  };
  const auto check_contents = [&](const config::Contents& contents, std::string_view what) {
    if (const auto* path = std::get_if<config::Path>(&contents)) {
      check_name(path->written.text, path->written.at, what);
      if (path->tensor) check_name(path->tensor->text, path->tensor->at, what);
    } else {
      check(std::get<Expression>(contents), what, true);
    }
  };
  for (const config::Buffer& buffer : experiment.buffers) {
    if (buffer.type && buffer.symbol) check(*buffer.type, "a device variable's buffer");
    for (const Expression& extent : buffer.shape) check(extent, "a buffer's size");
    if (buffer.init) check_contents(*buffer.init, "a buffer's `init`");
  }
  for (const config::Symbol& symbol : experiment.symbols) check_contents(symbol.init, "a symbol");
  for (const auto& [name, figure] : experiment.shows) check(figure, "a `show` column");
}

Member member_of(const Family& family, const Coordinates& coordinates, const expr::Scope& scope,
                 std::size_t base) {
  const config::Variant& variant = *family.variant;
  Member member{&family, coordinates, variant.name};
  for (std::size_t k = base; k < scope.size(); ++k) {
    const bool is_hidden = expr::look_up(scope, scope[k].first) != &scope[k].second;
    if (!is_hidden) member.params.push_back(scope[k]);
  }
  for (const Axis& axis : variant.params) {
    if (!axis.swept) continue;
    for (const std::string& name : axis.names) {
      member.name += fmt::format(".{}={}", name, to_string(*expr::look_up(scope, name)));
    }
  }
  return member;
}

}  // namespace

PlannedExperiment::PlannedExperiment(config::Experiment given) : experiment(std::move(given)) {
  buffer_names = collect(experiment.buffers, &config::Buffer::name);
  sweep = Sweep(pointers_to(experiment.params), experiment.where);

  for (const config::Variant& variant : experiment.variants) {
    const auto own = axes_of(variant, experiment);
    for (const Axis* axis : own) varied.insert(axis->names.begin(), axis->names.end());
    families.push_back({&variant, Sweep(own, variant.where)});
  }
  check_shared_unchanged(experiment, varied);
  if (experiment.reference) reference = Sweep(axes_of(*experiment.reference, experiment), {});
}

expr::Scope PlannedExperiment::scope_of(std::size_t point, const DeviceInfo& device,
                                        const Params& changes) const {
  expr::Scope scope = device_scope(device);
  const std::size_t rank = sweep.rank();
  sweep.bind(std::span(coordinates).subspan(point * rank, rank), scope, changes);
  return scope;
}

void walk_members(const Family& family, expr::Scope& scope,
                  const std::function<bool(Member)>& visit) {
  const std::size_t base = scope.size();
  family.sweep.walk(scope, [&](const Coordinates& coordinates) {
    return visit(member_of(family, coordinates, scope, base));
  });
}

std::optional<Member> member_at(const Family& family, const Coordinates& coordinates,
                                expr::Scope& scope) {
  const std::size_t base = scope.size();
  std::optional<Member> member;
  if (family.sweep.follow(scope, coordinates)) member = member_of(family, coordinates, scope, base);
  scope.resize(base);
  return member;
}

expr::Scope device_scope(const DeviceInfo& device) {
  const auto& [sm_count, l2_bytes, warp_size] = expr::device_names;
  return {{std::string(sm_count), std::int64_t{device.sm_count}},
          {std::string(l2_bytes), device.l2_bytes},
          {std::string(warp_size), std::int64_t{device.warp_size}}};
}

}  // namespace gpuexp::plan
