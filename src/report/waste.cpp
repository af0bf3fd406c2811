#include "report/waste.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace gpuexp::report {
namespace {

namespace costs = results::costs;

struct CostModel {
  std::string_view kind;
  double cycles;     // the rough SM cycles per unit, for ranking different kinds of cost
  double min_ratio;  // a line is reported if used / needed exceeds this
  const char* what;  // a format string, given the used and needed units per request
  const char* advice;
};

constexpr auto coalesce = "have neighbouring lanes use neighbouring addresses";
constexpr auto pad = "pad or swizzle the array, so that lanes use different banks";
constexpr std::array cost_models{
    CostModel{costs::global_loads, 1, 1.15,
              "loads touch {:.3g} sectors a warp, where {:.3g} would do", coalesce},
    CostModel{costs::global_stores, 1, 1.15,
              "stores touch {:.3g} sectors a warp, where {:.3g} would do", coalesce},
    CostModel{costs::shared_loads, 1, 1.15,
              "bank conflicts: shared loads take {:.3g} turns a warp, where {:.3g} would do", pad},
    CostModel{costs::shared_stores, 1, 1.15,
              "bank conflicts: shared stores take {:.3g} turns a warp, where {:.3g} would do", pad},
    CostModel{costs::atomics, 2, 1.5, "atomics collide: {0:.3g} lanes of a warp share an address",
              "combine their values first, or spread the addresses"},
    CostModel{costs::lanes, 0.25 / 32, 1.7, "only {1:.3g} of {0:.3g} lanes are active",
              "have whole warps take a branch, or a loop, together"}};

}  // namespace

std::vector<Waste> wastes_in(const results::Inspection& inspection) {
  constexpr double min_share = 0.03;
  std::vector<Waste> wastes;
  double total = 0;
  for (const results::SourceLine& line : inspection.lines) {
    for (const CostModel& model : cost_models) {
      const auto found = line.costs.find(std::string(model.kind));
      if (found == line.costs.end() || !(found->second.requests > 0)) continue;
      const auto [requests, used, needed] = found->second;
      total += model.cycles * used;
      if (!(used > model.min_ratio * needed)) continue;
      // A warp whose first address is not 32-byte aligned touches exactly one extra sector.
      const bool is_unaligned =
          model.advice == coalesce && used - needed < 1.05 * requests && needed > 2 * requests;
      wastes.push_back({&line, model.cycles * (used - needed),
                        fmt::format(fmt::runtime(model.what), used / requests, needed / requests),
                        is_unaligned ? "start each warp at a multiple of 32 bytes" : model.advice});
    }
  }
  for (Waste& waste : wastes) waste.share /= total;
  std::erase_if(wastes, [](const Waste& waste) { return !(waste.share >= min_share); });
  std::ranges::stable_sort(wastes, std::greater(), &Waste::share);
  return wastes;
}

}  // namespace gpuexp::report
