#include "plan/plan.h"

#include <algorithm>
#include <deque>
#include <map>

#include "config/params.h"
#include "plan/resolve.h"
#include "plan/selection.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

// Replaces the experiment's parameter, or else the variants' own. A variant that overrides the
// experiment's parameter is meant to differ, so it keeps its value.
bool replace_params(config::Experiment& experiment, const config::Axis& axis) {
  if (replace(experiment.params, axis)) return true;
  bool replaced = false;
  for (config::Variant& variant : experiment.variants) {
    const bool is_family = std::ranges::any_of(variant.params, [&](const config::Axis& own) {
      return own.swept && contains(own.names, axis.names[0]);
    });
    config::Axis replacement = axis;
    replacement.swept = axis.swept || is_family;
    replaced |= replace(variant.params, replacement);
  }
  return replaced;
}

std::vector<std::string> parameter_names(const std::vector<config::Experiment>& experiments) {
  std::set<std::string> names;
  const auto add = [&](const std::vector<config::Axis>& params) {
    for (const config::Axis& axis : params) names.insert(axis.names.begin(), axis.names.end());
  };
  for (const config::Experiment& experiment : experiments) {
    add(experiment.params);
    for (const config::Variant& variant : experiment.variants) add(variant.params);
  }
  return {names.begin(), names.end()};
}

std::vector<config::Axis> read_settings(const std::vector<std::string>& texts,
                                        const std::vector<config::Experiment>& experiments) {
  const std::vector<std::string> known = parameter_names(experiments);
  std::vector<config::Axis> settings;
  for (const std::string& text : texts) {
    const config::Axis& axis = settings.emplace_back(config::read_setting(text));
    for (const std::string& name : axis.names) {
      if (std::ranges::binary_search(known, name)) continue;
      std::string advice = suggest(name, known);
      if (name == "repetitions" || name == "warmup" || name == "margin") {
        advice = fmt::format("; give `gpuexp run` --{} VALUE instead", name);
      } else if (!did_you_mean(name, known)) {
        advice += fmt::format(
            "\n--set replaces only what `params` declares; add `{0}: VALUE` there, and write {0} "
            "where the value is used (for a macro, `defines: {{{0}: {0}}}`)",
            name);
      }
      throw InputError(axis.at, "no experiment has a parameter '{}'{}", name, advice);
    }
    for (const config::Expression* value : config::expressions_of(axis)) {
      expr::check_names(*value, expr::Use::value, {{known.begin(), known.end()}});
    }
  }
  return settings;
}

}  // namespace

struct Plan::State {
  Options options;
  DeviceInfo device;
  std::deque<PlannedExperiment> planned_experiments;
  // These three vectors have one entry for each selected experiment.
  std::vector<const PlannedExperiment*> selected;
  std::vector<std::size_t> ends;  // the plan index after the experiment's last point
  std::vector<Heading> headings;
  // This cache's key is the plan index.
  mutable std::map<std::size_t, std::shared_ptr<const Roster>> screened_rosters;

  // Returns the point's experiment, and the point's index within that experiment.
  std::pair<const PlannedExperiment&, std::size_t> locate(std::size_t index) const {
    const auto k = std::ranges::upper_bound(ends, index) - ends.begin();
    return {*selected.at(k), index + selected[k]->points - ends[k]};
  }

  // Resolves the point, with `members` in the file's order and without duplicates.
  Point point_of(std::size_t index, const Roster& roster, std::vector<Member> members,
                 const Options& with) const {
    const auto coordinates = [](const Member& member) {
      return std::tie(member.family, member.coordinates);
    };
    std::ranges::sort(members, {}, coordinates);
    members.erase(std::ranges::unique(members, {}, coordinates).begin(), members.end());
    const auto [planned, own_index] = locate(index);
    return resolve(planned, own_index, roster, members, with, device);
  }

  void add(const PlannedExperiment& planned) {
    selected.push_back(&planned);
    ends.push_back((ends.empty() ? 0 : ends.back()) + planned.points);
    headings.push_back({planned.experiment.name, planned.experiment.question});
    headings.back().claims = collect(planned.claims, &config::Claim::says);
    for (const config::Axis& axis : planned.experiment.params) {
      if (axis.swept) std::ranges::copy(axis.names, std::back_inserter(headings.back().swept));
    }
  }
};

std::size_t Plan::size() const { return state_->ends.empty() ? 0 : state_->ends.back(); }

std::shared_ptr<const Roster> Plan::roster(std::size_t index) const {
  if (state_->screened_rosters.contains(index)) return state_->screened_rosters[index];
  const auto [planned, own_index] = state_->locate(index);
  // `--against` needs a verdict on every member, so it turns screening off.
  const bool every_member = !state_->options.screens_large_families || state_->options.against;
  auto found =
      std::make_shared<const Roster>(roster_of(planned, own_index, state_->device, every_member));
  if (!found->spaces.empty()) state_->screened_rosters[index] = found;
  return found;
}

Point Plan::point(std::size_t index) const {
  const auto all = roster(index);
  std::vector<Member> members = all->always_run;
  for (const SearchSpace& space : all->spaces)
    members.push_back(space.members({space.listed.data(), 1})[0]);
  Point point = state_->point_of(index, *all, std::move(members), state_->options);
  point.is_screened = !all->spaces.empty();
  return point;
}

Point Plan::screening_batch(std::size_t index, std::vector<Member> members) const {
  const auto all = roster(index);
  std::ranges::copy_if(all->always_run, std::back_inserter(members),
                       [&](const Member& member) { return member.name == all->baseline; });
  Options underived = state_->options;
  underived.against.reset();
  underived.delays.reset();
  Point batch = state_->point_of(index, *all, std::move(members), underived);
  batch.claims.clear();
  batch.is_screening_batch = true;
  if (batch.sampling.mode == Sampling::Mode::adaptive)
    batch.sampling.mode = Sampling::Mode::eliminating;
  return batch;
}

Point Plan::final(std::size_t index, std::vector<Member> members) const {
  const auto all = roster(index);
  members.insert(members.end(), all->always_run.begin(), all->always_run.end());
  return state_->point_of(index, *all, std::move(members), state_->options);
}

fs::path Plan::directory_of(const std::string& experiment) const {
  for (const PlannedExperiment* planned : state_->selected) {
    if (planned->experiment.name == experiment) return planned->experiment.directory;
  }
  return {};
}

const DeviceInfo& Plan::device() const { return state_->device; }

const std::vector<Heading>& Plan::experiments() const { return state_->headings; }

Plan make_plan(std::vector<config::Experiment> experiments, const Options& options,
               const DeviceInfo& device) {
  const std::vector<config::Axis> settings = read_settings(options.set, experiments);
  const auto state = std::make_shared<Plan::State>(Plan::State{options, device});
  Selection selection(options.only, experiments);
  std::vector<bool> replaced;
  Limits limits(options.against.has_value());
  for (config::Experiment& experiment : experiments) {
    if (options.left_out.contains(experiment.name) || !selection.considers(experiment.name))
      continue;
    auto replacements =
        device.traits.wants_smoke_sizes ? experiment.smoke : std::vector<config::Axis>();
    replacements.insert(replacements.end(), settings.begin(), settings.end());
    bool any = false;
    for (const config::Axis& axis : replacements) any |= replace_params(experiment, axis);
    replaced.push_back(any);
    limits.survey(state->planned_experiments.emplace_back(std::move(experiment)), device);
  }
  for (std::size_t k = 0; k < replaced.size(); ++k) {
    if (selection.select(state->planned_experiments[k], device, replaced[k], limits))
      state->add(state->planned_experiments[k]);
  }
  selection.check_all_matched();
  Plan plan;
  plan.state_ = state;
  return plan;
}

}  // namespace gpuexp::plan
