// How one family stands in its heats: who has been tried, who is next, and who goes on to the
// final.
#pragma once

#include <map>
#include <vector>

#include "plan/roster.h"
#include "results/results.h"

namespace gpuexp::tune {

class Ranking {
 public:
  // It takes the members of one `share` of the space, which must outlive it.
  Ranking(const plan::SearchSpace& space, results::Shard share, std::uint64_t seed);

  const plan::SearchSpace& space() const { return *space_; }
  bool owns(const Coordinates& coordinates) const;

  // Of a member that `next` gave or an earlier run tried. A later row replaces an earlier one.
  void note(const Coordinates& coordinates, const results::Row& row);
  double spent_s = 0;

  // Up to so many members that it has not given before; none at the end. A search needs the rows of
  // all that it gave before it gives more. It starts with `first`, if it owns that.
  std::vector<Coordinates> next(std::size_t most, const Coordinates* first = nullptr);

  std::size_t taken() const { return results_.size(); }
  std::size_t planned() const;  // 0 if only time ends its search
  std::optional<double> best_ns() const;

  // The fastest, and those who may be as fast. Strongly checked members come before all others.
  std::vector<Coordinates> leaders(std::size_t most, const Timer& timer) const;

 private:
  struct Result {
    bool is_doubtful = true;
    double time_ns = INFINITY;
    auto operator<=>(const Result&) const = default;
  };

  bool is_open(const Coordinates& coordinates) const {
    return owns(coordinates) && !results_.contains(coordinates);
  }
  std::size_t share_of(std::size_t all) const;
  std::vector<Coordinates> search(std::size_t count) const;

  const plan::SearchSpace* space_;
  results::Shard share_;
  std::uint64_t seed_;
  std::map<Coordinates, Result> results_;
  std::size_t cursor_ = 0;  // in the list, before which all are taken
  Result best_;
};

}  // namespace gpuexp::tune
