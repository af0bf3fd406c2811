// Autotuning has two stages. Screening briefly times the members (parameter combinations) of a
// large sweep, and the final comparison then times the fastest of them, the finalists, in full.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "results/results.h"

namespace gpuexp::results {

// Merges the screening records of one point. Of two rows for a member, the last counts.
class ScreeningMerger {
 public:
  void add(ScreeningRecord record);
  ScreeningRecord merged() && { return std::move(all_); }

 private:
  ScreeningRecord all_;
  std::unordered_map<std::size_t, std::size_t> row_indices_;  // by the hash of a row's name
};

// Adds the screened members to the final comparison, except those that took part in it.
void add_screening(Point& final, Screening screening);

// Returns the members that were screened and did not reach the final comparison.
inline std::span<const Row> screened_rows(const Point& point) {
  return point.screening ? point.screening->rows : std::span<const Row>();
}

inline bool was_dropped(const Row& row) { return row.screening && row.screening->dropped; }

inline bool lacks_final(const Point& p) { return p.screening && !p.screening->has_final; }

// Whether members remain to be screened. A point that the shards have split counts as finished when
// each has done its share, though its final comparison has yet to run.
bool is_unfinished(const Point& point, std::size_t shard_count);

}  // namespace gpuexp::results
