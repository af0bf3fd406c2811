// Groups a run's judgements by experiment, and decides each claim over all its points.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/judge.h"

namespace gpuexp::results {

struct JudgedPoint {
  const Point* point = nullptr;
  Judgement judgement;
};

enum class ClaimResult { confirmed, refuted, mixed, unclear, untested };
std::string_view name_of(ClaimResult result);

struct ClaimFindings {
  struct At {
    std::size_t point = 0;  // an index in Findings::points
    ClaimJudgement judgement;
  };

  std::string says;
  ClaimResult result = ClaimResult::untested;
  std::vector<At> points;  // the points that the claim covers

  std::size_t count(ClaimOutcome outcome) const;
};

struct Findings {
  std::string name;
  std::string question;
  std::vector<std::string> swept;   // the swept parameters; empty in older results files
  std::vector<JudgedPoint> points;  // in plan order; there may be none
  std::vector<ClaimFindings> claims;
  bool complete = true;  // if some points may be missing, no claim is confirmed or refuted
};

// Returns the findings of each experiment. They point into `results`.
std::vector<Findings> findings_of(const Results& results);

}  // namespace gpuexp::results
