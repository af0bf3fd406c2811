#include "tune/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <span>
#include <tuple>

namespace gpuexp::tune {
namespace {

constexpr std::size_t tree_count = 32;
constexpr std::size_t max_examples = 2048;  // the model learns from only the fastest members

struct Example {
  const Coordinates* coordinates;
  double score;
};

// A split tests `<=` or `==`, since a list's order often matters, but one value may stand out.
struct Split {
  std::size_t axis = 0;
  std::uint32_t value = 0;
  bool tests_equality = false;

  bool holds(const Coordinates& coordinates) const {
    return tests_equality ? coordinates[axis] == value : coordinates[axis] <= value;
  }
};

// Draws two random splits that divide the examples, and returns whichever explains more variance.
std::optional<Split> choose_split(std::span<const Example> examples, std::mt19937_64& random) {
  constexpr int max_draws = 12;
  const auto any = [&]() -> const Coordinates& {
    return *examples[random() % examples.size()].coordinates;
  };
  std::optional<Split> best;
  double best_gain = -1;
  for (int draw = 0, found = 0; draw < max_draws && found < 2; ++draw) {
    const std::size_t axis = random() % examples[0].coordinates->size();
    Split split{axis, any()[axis], random() % 10 < 3};
    if (!split.tests_equality) {
      const auto [low, high] = std::minmax({split.value, any()[axis]});
      if (low == high) continue;
      split.value = low + random() % (high - low);
    }
    std::array<double, 2> sums{};
    std::array<double, 2> counts{};
    for (const Example& example : examples) {
      const bool side = split.holds(*example.coordinates);
      sums.at(side) += example.score;
      ++counts.at(side);
    }
    if (counts[0] == 0 || counts[1] == 0) continue;
    ++found;
    const double gain = sums[0] * sums[0] / counts[0] + sums[1] * sums[1] / counts[1];
    if (gain > best_gain) std::tie(best, best_gain) = std::pair(split, gain);
  }
  return best;
}

// A regression tree with random splits. The spread of several trees is the model's uncertainty.
class Tree {
 public:
  // `examples` must not be empty.
  Tree(std::vector<Example> examples, std::mt19937_64& random) { grow(examples, random); }

  double score_of(const Coordinates& coordinates) const {
    std::size_t at = 0;
    while (nodes_[at].otherwise != 0)
      at = nodes_[at].split.holds(coordinates) ? at + 1 : nodes_[at].otherwise;
    return nodes_[at].score;
  }

 private:
  struct Node {
    double score = 0;
    Split split;
    std::size_t otherwise = 0;  // 0 in a leaf. Where the split holds, the next node is the child.
  };

  void grow(std::span<Example> examples, std::mt19937_64& random) {
    const std::size_t at = nodes_.size();
    nodes_.emplace_back();
    for (const Example& example : examples)
      nodes_[at].score += example.score / static_cast<double>(examples.size());
    const auto split = examples.size() > 1 ? choose_split(examples, random) : std::nullopt;
    if (!split) return;
    const std::span others = std::ranges::partition(
        examples, [&](const Example& example) { return split->holds(*example.coordinates); });
    nodes_[at].split = *split;
    grow(examples.first(examples.size() - others.size()), random);
    nodes_[at].otherwise = nodes_.size();
    grow(others, random);
  }

  std::vector<Node> nodes_;
};

bool are_neighbours(const Coordinates& a, const Coordinates& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(), std::not_equal_to()) ==
         1;
}

// Returns random untried members. Sets `extents` to the number of values seen on each axis.
std::vector<Coordinates> sample_untried(const Untried& untried, std::mt19937_64& random,
                                        std::vector<std::uint64_t>& extents) {
  constexpr int wanted = 1000;
  constexpr int max_paths = 200'000;
  std::set<Coordinates> seen;
  std::vector<Coordinates> drawn;
  for (int paths = 0, found = 0; found < wanted && paths < max_paths; ++paths) {
    const auto coordinates = untried.draw(random);
    if (!coordinates) continue;
    ++found;
    extents.resize(coordinates->size());
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      extents[axis] = std::max<std::uint64_t>(extents[axis], (*coordinates)[axis] + 1ULL);
    if (untried.contains(*coordinates) && seen.insert(*coordinates).second)
      drawn.push_back(*coordinates);
  }
  return drawn;
}

// Adds the members that differ in one parameter. Along a long range, the steps grow with distance.
void add_neighbours(const Coordinates& coordinates, std::span<const std::uint64_t> extents,
                    const Untried& untried, std::set<Coordinates>& candidates) {
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    for (std::uint64_t step = 1; step <= extents[axis]; step += step < 32 ? 1 : step / 2) {
      for (const std::uint64_t value : {coordinates[axis] - step, coordinates[axis] + step}) {
        Coordinates next = coordinates;
        next[axis] = value;
        if (value <= extents[axis] && untried.contains(next)) candidates.insert(std::move(next));
      }
    }
  }
}

struct Candidate {
  const Coordinates* coordinates;
  std::array<double, tree_count> scores;
  double neighbours_taken = 0;
};

// Each pick uses a random subset of the trees, so that a batch's picks differ. Every second pick
// avoids the neighbours of tried members, and later picks give more weight to uncertainty.
std::vector<Coordinates> pick(std::vector<Candidate> candidates, std::size_t count,
                              std::mt19937_64& random) {
  std::vector<Coordinates> batch;
  while (batch.size() < count && !candidates.empty()) {
    std::array<std::size_t, 8> chosen_trees{};
    for (std::size_t& tree : chosen_trees) tree = random() % tree_count;
    const double uncertainty_weight =
        2.0 * static_cast<double>(batch.size()) / static_cast<double>(count);
    const double crowding_weight = batch.size() % 2 == 0 ? 0 : -0.03;
    const auto priority = [&](const Candidate& candidate) {
      double mean = 0;
      double square = 0;
      for (const std::size_t tree : chosen_trees) {
        mean += candidate.scores.at(tree) / chosen_trees.size();
        square += std::pow(candidate.scores.at(tree), 2) / chosen_trees.size();
      }
      return mean + uncertainty_weight * std::sqrt(std::max(square - mean * mean, 0.0)) +
             crowding_weight * candidate.neighbours_taken;
    };
    const auto best = std::ranges::max_element(candidates, {}, priority);
    batch.push_back(*best->coordinates);
    candidates.erase(best);
    for (Candidate& other : candidates)
      other.neighbours_taken += are_neighbours(*other.coordinates, batch.back()) ? 1 : 0;
  }
  return batch;
}

}  // namespace

std::vector<Coordinates> next_batch(const Untried& untried, std::vector<Tried> tried,
                                    std::size_t count, std::uint64_t seed) {
  constexpr std::size_t leaders = 8;
  std::seed_seq seeds{seed, seed >> 32, std::uint64_t{tried.size()}};
  std::mt19937_64 random(seeds);
  std::vector<std::uint64_t> extents;
  std::vector<Coordinates> drawn = sample_untried(untried, random, extents);
  std::ranges::stable_sort(tried, {}, &Tried::time);
  if (tried.empty() || std::isinf(tried[0].time)) {
    drawn.resize(std::min(drawn.size(), count));
    return drawn;
  }

  tried.resize(std::min(tried.size(), max_examples));
  std::set<Coordinates> all_coordinates(drawn.begin(), drawn.end());
  std::vector<Example> examples;
  for (const Tried& each : tried) {
    if (examples.size() < leaders)
      add_neighbours(each.coordinates, extents, untried, all_coordinates);
    // Squaring makes all slow members look alike, so the trees spend their splits on fast members.
    examples.push_back({&each.coordinates, std::pow(tried[0].time / each.time, 2)});
  }
  std::vector<Candidate> candidates;
  for (const Coordinates& coordinates : all_coordinates) {
    const auto is_near = [&](const Tried& each) {
      return are_neighbours(each.coordinates, coordinates);
    };
    candidates.push_back(
        {&coordinates, {}, static_cast<double>(std::ranges::count_if(tried, is_near))});
  }
  std::ranges::shuffle(candidates, random);  // breaks ties at random
  for (std::size_t k = 0; k < tree_count; ++k) {
    const Tree tree(examples, random);
    for (Candidate& candidate : candidates)
      candidate.scores.at(k) = tree.score_of(*candidate.coordinates);
  }
  return pick(std::move(candidates), count, random);
}

}  // namespace gpuexp::tune
