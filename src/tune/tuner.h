// One point with large families: their members in heats, and then the best of them in a final.
#pragma once

#include <deque>
#include <future>

#include "compile/compile.h"
#include "compile/tasks.h"
#include "results/writer.h"
#include "tune/ranking.h"
#include "worker/supervisor.h"

namespace gpuexp::tune {

// What all the races of a run use.
struct TuningContext {
  const plan::Plan& plan;
  const compile::Modules& modules;  // of the plan's own points
  compile::Tasks& tasks;
  worker::Supervisor& supervisor;
  results::Writer& writer;
};

// Its functions throw as the supervisor's do.
class Tuner {
 public:
  // Works out every member that is sure to be tried, so that a bad one is refused at once, and
  // makes the point's identity cover them. With a `share` of several, it holds no final.
  Tuner(const TuningContext& context, std::size_t index, results::Shard share);

  std::size_t index() const { return index_; }
  bool is_split() const { return share_.count > 1; }

  // Whether an earlier run's heats are of this point. If so, it takes over the rows that still
  // hold, and leaves only those there.
  bool resume(results::Point& earlier);

  // Saves each heat as it ends, and then the final.
  void run(const compile::Progress& progress);

 private:
  struct Heat {
    std::vector<plan::Member> members;
    std::shared_ptr<const plan::Point> point;
    std::future<compile::Modules> modules;
  };

  std::map<std::string, std::string> identities_by_name(
      const std::vector<plan::Member>& members) const;
  std::string as_saved(const std::string& identity, const results::Row& row) const;

  void find_stand_in();
  void run_heats(Ranking& family, const compile::Progress& progress);
  Heat start_compiling(const Ranking& family, std::span<const Coordinates> places) const;
  Task task_of(Heat& heat, const Ranking& family) const;
  void save(results::Point record, Ranking& family, double spent_s);
  results::Point line_for(results::Point record, const Ranking& family, double spent_s) const;
  std::vector<Coordinates> finalists_of(Ranking& family);
  void run_final();
  results::Point measure(const Task& task) const;

  TuningContext context_;
  std::size_t index_;
  results::Shard share_;
  results::Point blank_;  // says which point this is
  std::shared_ptr<const plan::Roster> roster_;
  std::vector<Ranking> families_;
  std::vector<plan::Member> stand_in_;  // none, or one
  double timeout_s_ = 0;
};

}  // namespace gpuexp::tune
