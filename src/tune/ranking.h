// Tracks a family's screening: the members tried, the next batch, and the finalists.
#pragma once

#include <map>
#include <vector>

#include "plan/roster.h"
#include "results/results.h"

namespace gpuexp::tune {

class Ranking {
 public:
  // Ranks the members in one `share` of the space. The space must outlive the ranking.
  Ranking(const plan::SearchSpace& space, results::Shard share, std::uint64_t seed);

  const plan::SearchSpace& space() const { return *space_; }
  bool owns(const Coordinates& coordinates) const;

  // Records the row of a member from `next` or an earlier run, replacing any earlier row.
  void note(const Coordinates& coordinates, const results::Row& row);
  double spent_s = 0;

  // Returns up to `max_count` new members, or none at the end. A search needs every earlier batch's
  // rows first, chooses its own batch size, and starts with `first` if this share owns that member.
  std::vector<Coordinates> next(std::size_t max_count, const Coordinates* first = nullptr);

  std::size_t taken() const { return results_.size(); }
  std::size_t planned() const;  // the members to try; 0 if only time limits the search
  std::optional<double> best_ns() const;

  // Returns the fastest members and any that may be as fast. Strongly checked members come first.
  std::vector<Coordinates> leaders(std::size_t max_count, const Timer& timer) const;

 private:
  struct Result {
    bool cannot_be_best = true;
    double time_ns = INFINITY;
    auto operator<=>(const Result&) const = default;
  };

  bool is_untried(const Coordinates& coordinates) const {
    return owns(coordinates) && !results_.contains(coordinates);
  }
  std::size_t share_of(std::size_t all) const;
  std::vector<Coordinates> search(std::size_t count) const;

  const plan::SearchSpace* space_;
  results::Shard share_;
  std::uint64_t seed_;
  std::map<Coordinates, Result> results_;
  std::size_t cursor_ = 0;  // all listed members before this index are taken
  Result best_;
};

}  // namespace gpuexp::tune
