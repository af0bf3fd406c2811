#include "plan/roster.h"

#include <algorithm>

#include "plan/context.h"

namespace gpuexp::plan {
namespace {

void read_search(const config::Search& search, const Context& context, SearchSpace& space) {
  constexpr std::int64_t max_members = 1'000'000;
  if (search.members)
    space.max_members = context.whole(*search.members, "`members`", 1, max_members);
  if (search.seconds) space.max_seconds = context.seconds(*search.seconds, "`seconds`");
  if (!search.seconds && space.family->is_listed && space.max_members >= space.listed.size())
    space.max_members.reset();
}

double estimate_size(const SearchSpace& space) {
  constexpr int paths = 20'000;
  std::mt19937_64 random;  // NOLINT(*-random-generator-seed)
  double total = 0;
  for (int path = 0; path < paths; ++path) {
    expr::Scope scope = space.scope;
    total += space.family->sweep.guess(scope, random).kept;
  }
  if (total > 0) return std::round(total / paths);
  throw InputError(
      space.family->variant->at,
      "`where` keeps too few of these combinations for a search to find them; sweep fewer "
      "values, or work one parameter out from the others, as in `COLS: 1024 / ROWS`");
}

}  // namespace

std::vector<Member> SearchSpace::members(std::span<const Coordinates> all_coordinates) const {
  expr::Scope own = scope;
  return collect(all_coordinates,
                 [&](auto& each) { return member_at(*family, each, own).value(); });
}

std::optional<Coordinates> SearchSpace::draw(std::mt19937_64& random) const {
  if (family->is_listed) return listed[random() % listed.size()];
  expr::Scope own = scope;
  return family->sweep.follow(own, [&](std::size_t values) { return random() % values; });
}

bool SearchSpace::contains(const Coordinates& coordinates) const {
  if (family->is_listed) return std::ranges::binary_search(listed, coordinates);
  expr::Scope own = scope;
  return family->sweep.follow(own, coordinates);
}

Roster roster_of(const PlannedExperiment& planned, std::size_t point, const DeviceInfo& device,
                 bool every_member) {
  Context context{planned, planned.scope_of(point, device)};
  Roster roster{.baseline = planned.experiment.baseline.text};
  std::set<std::string_view> in_claims;
  for (const config::Claim* claim : planned.claims) {
    in_claims.insert(claim->variant.text);
    if (claim->than) in_claims.insert(claim->than->text);
  }
  bool has_baseline = false;
  for (const Family& family : planned.families) {
    const auto& search = family.variant->search;
    const std::size_t max_unscreened = every_member && !search ? SIZE_MAX : max_unscreened_members;
    SearchSpace space{&family};
    std::vector<Member> first;
    std::vector<Member> named;
    bool is_wanted = false;
    walk_members(family, context.scope, [&](Member member) {
      const bool is_baseline = !has_baseline && member.is_named(roster.baseline);
      has_baseline |= is_baseline;
      if (is_baseline) roster.baseline = member.name;
      const bool is_claimed = in_claims.contains(member.name);
      if (is_claimed || is_baseline) roster.claimed.insert(member.name);
      if (in_claims.contains(space.name())) roster.claimed.insert(space.name());
      const bool is_kept = planned.kept.contains(family.is_listed ? member.name : space.name());
      if (is_kept || is_baseline) {
        is_wanted |= is_kept;
        space.listed.push_back(member.coordinates);
        if (is_baseline || is_claimed) named.push_back(member);
        if (first.size() < max_unscreened) first.push_back(std::move(member));
      }
      return family.is_listed;
    });
    if (search && is_wanted) read_search(*search, context, space);
    const bool is_screened =
        space.listed.size() > max_unscreened ||
        (space.is_searched() && (!family.is_listed || space.listed.size() > 1));
    std::ranges::move(is_screened ? named : first, std::back_inserter(roster.always_run));
    if (!is_screened) continue;
    space.scope = context.scope;
    space.size = family.is_listed ? static_cast<double>(space.listed.size()) : estimate_size(space);
    roster.spaces.push_back(std::move(space));
  }
  return roster;
}

}  // namespace gpuexp::plan
