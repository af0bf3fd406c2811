#include "plan/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "support/text.h"

namespace gpuexp::plan {
namespace {

struct SeenVariant {
  const config::Variant* variant;
  bool wanted;
};

using VariantsByName = std::map<std::string, SeenVariant>;

// Returns the variant called `name`, or the members of the family called `name`.
std::vector<const VariantsByName::value_type*> find_variants(const VariantsByName& variants_by_name,
                                                             const std::string& name) {
  std::vector<const VariantsByName::value_type*> found;
  for (auto next = variants_by_name.lower_bound(name);
       next != variants_by_name.end() && next->first.starts_with(name); ++next) {
    if (next->first == name || next->second.variant->name == name) found.push_back(&*next);
  }
  return found;
}

void check_members_exist(const config::Experiment& experiment,
                         const VariantsByName& variants_by_name) {
  const auto check = [&](const config::Text& name) {
    if (variants_by_name.contains(name.text) ||
        contains(experiment.variants, name.text, &config::Variant::name))
      return;
    const auto names = collect(variants_by_name, &VariantsByName::value_type::first);
    throw InputError(name.at, "unknown variant '{}'{}", name.text, suggest(name.text, names));
  };
  check(experiment.baseline);
  for (const config::Claim& claim : experiment.claims) {
    check(claim.variant);
    if (claim.than) check(*claim.than);
  }
}

// A claim about a family is about its fastest member, so it is kept only with all the members.
void keep_claims(PlannedExperiment& planned, const VariantsByName& variants_by_name,
                 bool keeps_all) {
  for (const config::Claim& claim : planned.experiment.claims) {
    const auto subject = find_variants(variants_by_name, claim.variant.text);
    const bool wanted = !subject.empty() && std::ranges::all_of(subject, [](const auto* member) {
      return member->second.wanted;
    });
    if (!wanted && !keeps_all) continue;
    planned.claims.push_back(&claim);
    if (!claim.than) continue;
    for (const auto* member : find_variants(variants_by_name, claim.than->text))
      planned.kept.insert(member->first);
  }
}

}  // namespace

Selection::Selection(const std::vector<std::string>& only,
                     const std::vector<config::Experiment>& experiments) {
  for (const std::string& text : only) {
    const auto is_meant = [&](const config::Experiment& each) {
      return text == each.name || matches_glob(text, each.name);
    };
    const std::size_t slash = text.find('/');
    if (slash != std::string::npos) {
      patterns_.push_back({text, text.substr(0, slash), text.substr(slash + 1)});
    } else if (std::ranges::any_of(experiments, is_meant)) {
      patterns_.push_back({text, text, "*"});
    } else {
      patterns_.push_back({text, "*", text});
    }
  }
}

bool Selection::considers(const std::string& experiment) {
  candidates_.push_back(experiment);
  return patterns_.empty() || std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
           return pattern.text == experiment || matches_glob(pattern.experiment, experiment);
         });
}

bool Selection::wants(const std::string& experiment, const std::string& variant) {
  if (patterns_.empty()) return true;
  candidates_.insert(candidates_.end(), {experiment + '/' + variant, variant});
  bool wanted = false;
  for (Pattern& pattern : patterns_) {
    if (pattern.text == experiment ||
        (matches_glob(pattern.experiment, experiment) && matches_glob(pattern.variant, variant))) {
      wanted = pattern.matched = true;
    }
  }
  return wanted;
}

bool Selection::select(PlannedExperiment& planned, const DeviceInfo& device, bool params_replaced,
                       Limits& limits) {
  const config::Experiment& experiment = planned.experiment;
  std::set<const config::Variant*> wanted_families;
  for (const config::Variant& variant : experiment.variants) {
    if (wants(experiment.name, variant.name)) wanted_families.insert(&variant);
  }
  VariantsByName variants_by_name;
  const auto is_wanted = [&](const std::string& name, const config::Variant* variant) {
    const auto [entry, is_new] = variants_by_name.try_emplace(name, SeenVariant{variant, false});
    if (entry->second.variant != variant)
      throw InputError(variant->at, "two variants are named '{}'; rename one", name);
    if (is_new) {
      const bool by_name = name != variant->name && wants(experiment.name, name);
      entry->second.wanted = by_name || wanted_families.contains(variant);
      if (entry->second.wanted) planned.kept.insert(name);
    }
    return entry->second.wanted;
  };

  bool has_points = false;
  expr::Scope scope = device_scope(device);
  planned.sweep.walk(scope, [&](const Coordinates& point) {
    has_points = true;
    bool has_members = false;
    for (const Family& family : planned.families) {
      bool is_first = true;
      walk_members(family, scope, [&](const Member& member) {
        if (std::exchange(is_first, false) || !family.variant->search)
          limits.add_row(planned, family);
        has_members |=
            is_wanted(family.is_listed ? member.name : family.variant->name, family.variant);
        return family.is_listed;
      });
    }
    if (has_members) {
      planned.coordinates.insert(planned.coordinates.end(), point.begin(), point.end());
      ++planned.points;
    }
    return true;
  });
  if (planned.points == 0 && wanted_families.empty()) return false;
  if (planned.points == 0) {
    const auto limited = std::ranges::find_if(experiment.variants, [&](const auto& variant) {
      return wanted_families.contains(&variant) && !variant.where.empty();
    });
    const Position& at = !has_points                            ? experiment.where.front().at
                         : limited != experiment.variants.end() ? limited->where.front().at
                                                                : experiment.at;
    throw InputError(at,
                     "`where` leaves '{}' with no {}; it keeps only the values for which it is "
                     "true, so loosen it, or change {}",
                     experiment.name, has_points ? "variants to run" : "parameter values to run",
                     device.traits.wants_smoke_sizes && !experiment.smoke.empty()
                         ? "`smoke`, which replaces `params` on the CPU"
                         : "the parameters");
  }
  if (!params_replaced) check_members_exist(experiment, variants_by_name);
  keep_claims(planned, variants_by_name, wanted_families.size() == experiment.variants.size());
  return true;
}

void Selection::check_all_matched() const {
  const auto unmatched = std::ranges::find(patterns_, false, &Pattern::matched);
  if (unmatched == patterns_.end()) return;
  const std::string& text = unmatched->text;
  std::string advice = suggest(text, candidates_);
  if (contains(text, ',') && !contains(text, '<')) {
    advice = "; give one name to each --only, as in --only A --only B";
  } else if (contains(text, '=') && !contains(text, '.') && !did_you_mean(text, candidates_)) {
    advice = "; to choose a parameter's value, write --set " + text;
  }
  throw InputError(fmt::format("--only {} matches no experiment or variant{}", text, advice));
}

}  // namespace gpuexp::plan
