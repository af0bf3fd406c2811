#include "tune/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "tune/tree.h"

namespace gpuexp::tune {
namespace {

constexpr std::size_t tree_count = 32;
constexpr std::size_t most_learnt_from = 2048;  // the fastest

bool are_neighbours(const Coordinates& a, const Coordinates& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(), std::not_equal_to()) ==
         1;
}

// In the order drawn. `extents` gains the number of values that each axis is seen to have.
std::vector<Coordinates> draw_some(const Untried& untried, std::mt19937_64& random,
                                   std::vector<std::uint64_t>& extents) {
  constexpr int wanted = 1000;
  constexpr int most_paths = 200'000;
  std::set<Coordinates> seen;
  std::vector<Coordinates> drawn;
  for (int paths = 0, found = 0; found < wanted && paths < most_paths; ++paths) {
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

// All that differ from it in one parameter; of a long range, ever fewer with the distance.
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
  std::array<double, tree_count> worths;
  double neighbours_taken = 0;
};

// A few of the trees judge each pick, so that the picks of a batch differ. Every other one keeps
// away from what has been tried, and the later ones give more for the trees' doubt.
std::vector<Coordinates> pick(std::vector<Candidate> candidates, std::size_t count,
                              std::mt19937_64& random) {
  std::vector<Coordinates> batch;
  while (batch.size() < count && !candidates.empty()) {
    std::array<std::size_t, 8> judges{};
    for (std::size_t& tree : judges) tree = random() % tree_count;
    const double for_doubt = 2.0 * static_cast<double>(batch.size()) / static_cast<double>(count);
    const double for_crowding = batch.size() % 2 == 0 ? 0 : -0.03;
    const auto promise = [&](const Candidate& candidate) {
      double mean = 0;
      double square = 0;
      for (const std::size_t tree : judges) {
        mean += candidate.worths.at(tree) / judges.size();
        square += std::pow(candidate.worths.at(tree), 2) / judges.size();
      }
      return mean + for_doubt * std::sqrt(std::max(square - mean * mean, 0.0)) +
             for_crowding * candidate.neighbours_taken;
    };
    const auto best = std::ranges::max_element(candidates, {}, promise);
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
  std::vector<Coordinates> drawn = draw_some(untried, random, extents);
  std::ranges::stable_sort(tried, {}, &Tried::time);
  if (tried.empty() || std::isinf(tried[0].time)) {
    drawn.resize(std::min(drawn.size(), count));
    return drawn;
  }

  tried.resize(std::min(tried.size(), most_learnt_from));
  std::set<Coordinates> all_coordinates(drawn.begin(), drawn.end());
  std::vector<Example> examples;
  for (const Tried& each : tried) {
    if (examples.size() < leaders)
      add_neighbours(each.coordinates, extents, untried, all_coordinates);
    // So the trees spend their splits on the fast members, and all slow ones look alike.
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
  std::ranges::shuffle(candidates, random);  // for ties
  for (std::size_t k = 0; k < tree_count; ++k) {
    const Tree tree(examples, random);
    for (Candidate& candidate : candidates)
      candidate.worths.at(k) = tree.worth_of(*candidate.coordinates);
  }
  return pick(std::move(candidates), count, random);
}

}  // namespace gpuexp::tune
