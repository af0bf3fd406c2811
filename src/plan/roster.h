// Who takes part at one point: some for certain, and the members of large families through heats.
#pragma once

#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "plan/outline.h"

namespace gpuexp::plan {

// A family with more members has heats.
constexpr std::size_t max_unscreened_members = 32;

// The selected members of such a family, or of one with `search`. Its functions throw InputError.
struct SearchSpace {
  const Family* family = nullptr;
  expr::Scope scope;                        // of the point
  std::vector<Coordinates> listed;          // in order; only the first, if the family is not listed
  double size = 0;                          // which is then an estimate
  std::optional<std::size_t> most_members;  // these two are from `search`
  std::optional<double> most_seconds;

  const std::string& name() const { return family->variant->name; }
  bool is_searched() const { return most_members || most_seconds; }

  // It must contain them.
  std::vector<Member> members(std::span<const Coordinates> places) const;
  // Nothing where the random path leads to no member.
  std::optional<Coordinates> draw(std::mt19937_64& random) const;
  bool contains(const Coordinates& place) const;
};

struct Roster {
  // The members of small families, the baseline, and those that a claim names.
  std::vector<Member> certain;
  std::vector<SearchSpace> spaces;
  std::string baseline;           // a member's name, or as the file gives it if that is not here
  std::set<std::string> claimed;  // of the names in claims, those that the point has
};

// With `every_member`, only a family with `search` gets a space. Throws InputError.
Roster roster_of(const Outline& outline, std::size_t point, const DeviceInfo& device,
                 bool every_member);

}  // namespace gpuexp::plan
