// Chooses which members of a family to try next. docs/tuning.md describes the strategy.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "core_types/experiment_types.h"

namespace gpuexp::tune {

// Larger batches would use more cores, but the search would learn less from each member.
constexpr std::size_t largest_batch = 16;

struct Tried {
  Coordinates coordinates;
  double time = 0;  // infinite if the member failed
};

// The members that have not been tried.
struct Untried {
  std::function<std::optional<Coordinates>(std::mt19937_64&)> draw;  // may return a tried member
  std::function<bool(const Coordinates&)> contains;
};

// Returns `count` untried members, or fewer if they are hard to find. The result is deterministic.
std::vector<Coordinates> next_batch(const Untried& untried, std::vector<Tried> tried,
                                    std::size_t count, std::uint64_t seed);

}  // namespace gpuexp::tune
