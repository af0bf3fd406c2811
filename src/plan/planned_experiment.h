// An experiment after `--set` and `smoke` are applied, with its sweeps and its selected points.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "config/experiment.h"
#include "core_types/device_info.h"
#include "plan/sweeps/sweep.h"

namespace gpuexp::plan {

// A variant as its file gives it. Without a list or range in its `params`, it has one member.
struct Family {
  const config::Variant* variant;
  Sweep sweep;
  bool is_listed = true;  // false if it has `search` and too many members to enumerate
};

// One member of a family at one point.
struct Member {
  const Family* family;
  Coordinates coordinates;
  std::string name;
  Params params;  // its own parameters, and the experiment's that depend on them

  bool is_named(std::string_view text) const {
    return name == text || family->variant->name == text;
  }
};

// Visits every member at the point in `scope`, selected or not, until `visit` returns false.
void walk_members(const Family& family, expr::Scope& scope,
                  const std::function<bool(Member)>& visit);

// Returns nullopt if the point in `scope` has no member at these coordinates.
std::optional<Member> member_at(const Family& family, const Coordinates& coordinates,
                                expr::Scope& scope);

struct PlannedExperiment {
  // Throws InputError where a variant's parameters would change what all variants share.
  explicit PlannedExperiment(config::Experiment given);
  PlannedExperiment(const PlannedExperiment&) = delete;  // the sweeps point into `experiment`
  PlannedExperiment& operator=(const PlannedExperiment&) = delete;

  // Returns the device's constants and a selected point's parameters, overridden by `changes`.
  expr::Scope scope_of(std::size_t point, const DeviceInfo& device,
                       const Params& changes = {}) const;

  const config::Experiment experiment;
  std::vector<std::string> buffer_names;
  Sweep sweep;
  std::vector<Family> families;
  std::set<std::string_view> varied;  // the parameters that some variant sets or changes
  Sweep reference;

  // The names of the selected members and unlisted families. The baseline runs even if absent.
  std::set<std::string> kept;
  std::vector<const config::Claim*> claims;
  std::size_t points = 0;
  Coordinates coordinates;  // the selected points' coordinates, concatenated
};

// Returns the device's constants, such as `sm_count`, which every scope starts with.
expr::Scope device_scope(const DeviceInfo& device);

}  // namespace gpuexp::plan
