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
};

constexpr std::array cost_models{
    CostModel{costs::global_loads, 1, 1.15,
              "loads touch {:.3g} sectors a warp, where {:.3g} would do"},
    CostModel{costs::global_stores, 1, 1.15,
              "stores touch {:.3g} sectors a warp, where {:.3g} would do"},
    CostModel{costs::global_atomics, 1, 1.15,
              "atomics touch {:.3g} sectors a warp, where {:.3g} would do"},
    CostModel{costs::gaps, 1, 1.15,
              "a divergent branch leaves gaps in its accesses, which touch {:.3g} sectors a warp, "
              "where {:.3g} would do"},
    CostModel{costs::shared_loads, 1, 1.15,
              "bank conflicts: shared loads take {:.3g} wavefronts, where {:.3g} would do"},
    CostModel{costs::shared_stores, 1, 1.15,
              "bank conflicts: shared stores take {:.3g} wavefronts, where {:.3g} would do"},
    CostModel{costs::shared_atomics, 1, 1.15,
              "bank conflicts: shared atomics take {:.3g} wavefronts, where {:.3g} would do"},
    CostModel{costs::constant_loads, 1, 1.15,
              "a warp reads {0:.3g} addresses of constant memory, which serves one at a time"},
    CostModel{costs::atomics, 2, 1.5, "atomics collide: {0:.3g} lanes of a warp share an address"},
    CostModel{costs::lanes, 0.25 / 32, 1.7, "only {1:.3g} of {0:.3g} lanes are active"}};

// Returns the end of a sentence that says what kind of addresses make the waste, if that is known.
std::string_view cause_of(std::string_view kind, const results::Cost& cost) {
  if (!kind.starts_with("global") && !kind.starts_with("shared")) return "";
  if (cost.scattered > cost.requests / 2) return "; its addresses follow no stride";
  // A warp whose first address is not 32-byte aligned touches exactly one extra sector.
  const bool is_unaligned = kind.starts_with("global") &&
                            cost.used - cost.needed < 1.05 * cost.requests &&
                            cost.needed > 2 * cost.requests;
  return is_unaligned ? "; its warps do not start at a multiple of 32 bytes" : "";
}

}  // namespace

std::vector<Waste> wastes_in(const results::Inspection& inspection) {
  constexpr double min_share = 0.03;
  std::vector<Waste> wastes;
  double total = 0;
  for (const results::SourceLine& line : inspection.lines) {
    for (const CostModel& model : cost_models) {
      const results::Cost cost = line.cost(std::string(model.kind));
      if (!(cost.requests > 0)) continue;
      total += model.cycles * cost.used;
      if (!(cost.used > model.min_ratio * cost.needed)) continue;
      wastes.push_back({&line, model.cycles * (cost.used - cost.needed),
                        fmt::format(fmt::runtime(model.what), cost.used / cost.requests,
                                    cost.needed / cost.requests)
                            .append(cause_of(model.kind, cost))});
    }
  }
  for (Waste& waste : wastes) waste.share /= total;
  std::erase_if(wastes, [](const Waste& waste) { return !(waste.share >= min_share); });
  std::ranges::stable_sort(wastes, std::greater(), &Waste::share);
  return wastes;
}

}  // namespace gpuexp::report
