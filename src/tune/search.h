// Which members to try next. docs/tuning.md describes the strategy.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "core_types/experiment_types.h"

namespace gpuexp::tune {

// Larger ones would use more cores, and learn less from each member.
constexpr std::size_t largest_batch = 16;

struct Tried {
  Coordinates coordinates;
  double time = 0;  // infinite if it failed
};

// The members that have not been tried.
struct Untried {
  std::function<std::optional<Coordinates>(std::mt19937_64&)> draw;  // may give one that has been
  std::function<bool(const Coordinates&)> contains;
};

// Up to `count` of them; fewer only if they are hard to find. The same arguments give the same.
std::vector<Coordinates> next_batch(const Untried& untried, std::vector<Tried> tried,
                                    std::size_t count, std::uint64_t seed);

}  // namespace gpuexp::tune
