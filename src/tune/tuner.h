// Tunes one point: it screens its large families in batches, and compares the best members last.
#pragma once

#include "compile/compile.h"
#include "tune/context.h"
#include "tune/ranking.h"

namespace gpuexp::tune {

class Tuner {
 public:
  // Evaluates every member that is sure to be tried, so that a bad one is refused at once, and
  // makes the point's identity cover them. A tuner with a `share` of several runs no final
  // comparison.
  Tuner(TuningContext& context, std::size_t index, results::Shard share);

  std::size_t index() const { return index_; }
  bool is_split() const { return share_.count > 1; }

  // Returns false if the earlier run's record is of another point. Otherwise the tuner reuses the
  // rows that are still up to date, and leaves only those in the record.
  bool resume(results::ScreeningRecord& earlier);

  // Saves each screening batch as it ends, and then the final comparison.
  void run(const compile::Progress& progress);

 private:
  using Members = std::vector<plan::Member>;

  std::map<std::string, std::string> identities_by_name(const Members& members) const;
  std::string as_saved(const std::string& identity, const results::Row& row) const;

  void find_stand_in_for_baseline();
  void screen(Ranking& family, const compile::Progress& progress);
  PendingPoint start_batch(const Members& members) const;
  void save_batch(results::Point result, const Members& members, Ranking& family, double spent_s);
  std::vector<Coordinates> finalists_of(Ranking& family);
  void run_final();
  results::Point measure(const PendingPoint& point) const;

  TuningContext& context_;
  std::size_t index_;
  results::Shard share_;
  results::Point heading_;  // Only the fields that identify the point are set.
  std::shared_ptr<const plan::Roster> roster_;
  std::vector<Ranking> families_;
  Members stand_in_;                    // is empty, or has the member that replaces the baseline
  results::Dependencies dependencies_;  // of all the members that have been screened
  double timeout_s_ = 0;
};

}  // namespace gpuexp::tune
