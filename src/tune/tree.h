// A regression tree with random splits. Several make a model, and their spread is its doubt.
#pragma once

#include <optional>
#include <random>
#include <span>
#include <vector>

#include "core_types/experiment_types.h"

namespace gpuexp::tune {

struct Example {
  const Coordinates* coordinates;
  double worth;
};

class Tree {
 public:
  // There must be an example.
  Tree(std::vector<Example> examples, std::mt19937_64& random);

  double worth_of(const Coordinates& coordinates) const;

 private:
  // A list's order often means something, but as often one value stands out.
  struct Split {
    std::size_t axis = 0;
    std::uint32_t value = 0;
    bool singles_out = false;

    bool holds(const Coordinates& coordinates) const {
      return singles_out ? coordinates[axis] == value : coordinates[axis] <= value;
    }
  };
  struct Node {
    double worth = 0;
    Split split;
    std::size_t otherwise = 0;  // 0 in a leaf. Where the split holds, the next node follows.
  };

  static std::optional<Split> choose_split(std::span<const Example> examples,
                                           std::mt19937_64& random);
  void grow(std::span<Example> examples, std::mt19937_64& random);

  std::vector<Node> nodes_;
};

}  // namespace gpuexp::tune
