#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/results.h"

namespace gpuexp::results {

// Decides the exit code. The results must cover the whole plan, or only the header's shard.
enum class Scope { plan, shard };

// Returns the reasons for exit code 1, a line each. Under `strict`, every claim must be confirmed
// or, in a run against a revision, every variant must be no slower than at that revision.
std::vector<std::string> failures(const Results& results, bool strict, Scope scope = Scope::plan);

// Returns "3 of 8 points; shards 1 and 2 of 4 are missing", or "" if the results are complete.
std::string describe_missing_points(const Results& results);

// Counts rows by their kind of failure, and names the first row of each kind.
class FailureList {
 public:
  struct Kind {
    std::string what;
    std::string advice{};  // is printed after the rows' names

    auto operator<=>(const Kind&) const = default;
  };

  void add(const Kind& kind, const Point& point, const Row& row);
  std::vector<std::string> lines() const;

 private:
  std::map<Kind, std::pair<std::size_t, std::string>> kinds_;
};

}  // namespace gpuexp::results
