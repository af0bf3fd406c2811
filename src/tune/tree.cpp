#include "tune/tree.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace gpuexp::tune {

Tree::Tree(std::vector<Example> examples, std::mt19937_64& random) { grow(examples, random); }

// The better of two that part the examples, by the variance that it explains.
std::optional<Tree::Split> Tree::choose_split(std::span<const Example> examples,
                                              std::mt19937_64& random) {
  constexpr int most_draws = 12;
  const auto any = [&]() -> const Coordinates& {
    return *examples[random() % examples.size()].coordinates;
  };
  std::optional<Split> best;
  double best_gain = -1;
  for (int draw = 0, found = 0; draw < most_draws && found < 2; ++draw) {
    const std::size_t axis = random() % examples[0].coordinates->size();
    Split split{axis, any()[axis], random() % 10 < 3};
    if (!split.singles_out) {
      const auto [low, high] = std::minmax({split.value, any()[axis]});
      if (low == high) continue;
      split.value = low + random() % (high - low);
    }
    std::array<double, 2> sums{};
    std::array<double, 2> counts{};
    for (const Example& example : examples) {
      const bool side = split.holds(*example.coordinates);
      sums.at(side) += example.worth;
      ++counts.at(side);
    }
    if (counts[0] == 0 || counts[1] == 0) continue;
    ++found;
    const double gain = sums[0] * sums[0] / counts[0] + sums[1] * sums[1] / counts[1];
    if (gain > best_gain) std::tie(best, best_gain) = std::pair(split, gain);
  }
  return best;
}

void Tree::grow(std::span<Example> examples, std::mt19937_64& random) {
  const std::size_t at = nodes_.size();
  nodes_.emplace_back();
  for (const Example& example : examples)
    nodes_[at].worth += example.worth / static_cast<double>(examples.size());
  const auto split = examples.size() > 1 ? choose_split(examples, random) : std::nullopt;
  if (!split) return;
  const std::span others = std::ranges::partition(
      examples, [&](const Example& example) { return split->holds(*example.coordinates); });
  nodes_[at].split = *split;
  grow(examples.first(examples.size() - others.size()), random);
  nodes_[at].otherwise = nodes_.size();
  grow(others, random);
}

double Tree::worth_of(const Coordinates& coordinates) const {
  std::size_t at = 0;
  while (nodes_[at].otherwise != 0)
    at = nodes_[at].split.holds(coordinates) ? at + 1 : nodes_[at].otherwise;
  return nodes_[at].worth;
}

}  // namespace gpuexp::tune
