// An experiment with its parameters settled and its sweeps laid out.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "config/experiment.h"
#include "core_types/device_info.h"
#include "plan/sweep.h"

namespace gpuexp::plan {

// A variant as its file gives it. Without a list in its `params` it has one member.
struct Family {
  const config::Variant* variant;
  Sweep sweep;
  bool is_listed = true;  // or it has a `search`, and too many members to go through
};

// One variant of one point.
struct Member {
  const Family* family;
  Coordinates place;
  std::string name;
  Params params;  // its own, and the experiment's that follow from them

  bool is_named(std::string_view text) const {
    return name == text || family->variant->name == text;
  }
};

// Visits the family's members at the point in `scope`, selected or not. False stops it.
void walk_members(const Family& family, expr::Scope& scope,
                  const std::function<bool(Member)>& visit);

// Nothing if that point has no such member.
std::optional<Member> member_at(const Family& family, const Coordinates& place, expr::Scope& scope);

struct Outline {
  // Throws InputError where a variant's parameters would change what all variants share.
  explicit Outline(config::Experiment settled);
  Outline(const Outline&) = delete;  // the sweeps point into `experiment`
  Outline& operator=(const Outline&) = delete;

  // The device's figures, and the parameters of one of the selected points with those changes.
  expr::Scope scope_of(std::size_t point, const DeviceInfo& device,
                       const Params& changes = {}) const;

  const config::Experiment experiment;
  std::vector<std::string> buffer_names;
  Sweep sweep;
  std::vector<Family> families;
  std::set<std::string_view> varied;  // the parameters that some variant sets or changes
  Sweep reference;

  // What is selected: members, and families that are not listed. The baseline always runs.
  std::set<std::string> kept;
  std::vector<const config::Claim*> claims;
  std::size_t points = 0;
  Coordinates coordinates;  // of one point after another
};

// The device's figures, which every scope starts with.
expr::Scope device_scope(const DeviceInfo& device);

}  // namespace gpuexp::plan
