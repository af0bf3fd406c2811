// Enumerates the combinations of parameters that meet `where`. The last parameter varies fastest.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "config/experiment.h"
#include "expr/scope.h"
#include "support/ranges.h"

namespace gpuexp::plan {

// The limit on the combinations that `where` may have to test.
constexpr double max_tested = 50e6;

// The axes and conditions must outlive the sweep. Its methods throw InputError.
class Sweep {
 public:
  Sweep() = default;
  Sweep(std::vector<const config::Axis*> axes, std::span<const config::Expression> where);

  // Returns the number of swept axes, which is the number of coordinates in a combination.
  std::size_t rank() const;

  // Calls `visit` with each combination's parameters appended to `scope`, until it returns false.
  void walk(expr::Scope& scope, const std::function<bool(const Coordinates&)>& visit) const;

  // Builds one combination, calling `choose` for the index of each swept parameter's value, and
  // appends the parameters to `scope`. Returns nullopt, with `scope` partly extended, if a
  // condition fails or an index is out of range.
  std::optional<Coordinates> follow(
      expr::Scope& scope, const std::function<std::size_t(std::size_t values)>& choose) const;
  bool follow(expr::Scope& scope, const Coordinates& coordinates) const;

  // Returns the coordinates of the combination with `values`, which `where` may still exclude.
  std::optional<Coordinates> locate(expr::Scope scope, const Params& values) const;

  // Appends one combination's parameters to `scope`. `changes` overrides some of them, and later
  // parameters are computed from the overriding values.
  void bind(std::span<const std::uint32_t> coordinates, expr::Scope& scope,
            const Params& changes = {}) const;

  // Knuth's estimate of a tree's size follows one random path, and assumes that all others branch
  // alike. The mean of many such estimates is unbiased.
  struct Guess {
    double kept = 0;
    double tested = 1;  // the kept combinations, plus the branches that `where` prunes
  };
  Guess guess(expr::Scope& scope, std::mt19937_64& random) const;

 private:
  struct Walk;

  bool meets_conditions(std::size_t level, const expr::Scope& scope) const;

  std::vector<const config::Axis*> axes_;
  // The conditions, indexed by how many axes they need. A condition is tested as early as possible,
  // so that it guards the parameters after it.
  std::vector<std::vector<const config::Expression*>> conditions_{1};
};

// Overrides the parameters that `replacement` names. Returns false if `axes` has none of them.
bool replace(std::vector<config::Axis>& axes, const config::Axis& replacement);

// Returns the axes' addresses, as Sweep's constructor takes them.
inline auto pointers_to(const std::vector<config::Axis>& axes) {
  return collect(axes, [](const config::Axis& axis) { return &axis; });
}

}  // namespace gpuexp::plan
