// Divides a point's variants into those that always run and the large families to be screened.
#pragma once

#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "plan/planned_experiment.h"

namespace gpuexp::plan {

// A family with more members than this is screened in batches.
constexpr std::size_t max_unscreened_members = 32;

// The selected members of a large family, or of a family with `search`. Methods throw InputError.
struct SearchSpace {
  const Family* family = nullptr;
  expr::Scope scope;  // the point's parameters
  // The members' coordinates, in order. An unlisted family has only its first member here.
  std::vector<Coordinates> listed;
  double size = 0;  // the number of members; an estimate if `family` is not listed
  std::optional<std::size_t> max_members;  // the limits from `search`
  std::optional<double> max_seconds;

  const std::string& name() const { return family->variant->name; }
  bool is_searched() const { return max_members || max_seconds; }

  // Returns the members at these coordinates, which must all be in the space.
  std::vector<Member> members(std::span<const Coordinates> all_coordinates) const;
  // Picks a random member. Returns nullopt if `where` excludes the picked combination.
  std::optional<Coordinates> draw(std::mt19937_64& random) const;
  bool contains(const Coordinates& coordinates) const;
};

struct Roster {
  // These members always run: those of small families, the baseline, and those that a claim names.
  std::vector<Member> always_run;
  std::vector<SearchSpace> spaces;
  std::string baseline;           // a member's name; the file's text if this point lacks it
  std::set<std::string> claimed;  // the names in claims that exist at this point
};

// With `every_member`, only a family with `search` is screened. Throws InputError.
Roster roster_of(const PlannedExperiment& planned, std::size_t point, const DeviceInfo& device,
                 bool every_member);

}  // namespace gpuexp::plan
