#include "what_if/study.h"

#include <fmt/core.h>

#include <algorithm>

#include "results/what_ifs.h"
#include "support/text.h"
#include "what_if/side_effects.h"

namespace gpuexp::what_if {
namespace {

using results::Row;
using results::WhatIf;
using Proposals = std::vector<Proposal*>;

void give_up(WhatIf& what_if, std::string reason) {
  what_if.row = {.status = Status::skipped, .reason = std::move(reason)};
}

// A time limit or a compiler's message would send the user to look for a fault in their own code.
std::string describe_failure(const Row& row) {
  if (row.status == Status::timeout) return "with the change, it does not end";
  if (row.status == Status::compile_error) return "with the change, it does not compile";
  return fmt::format("with the change, it fails ({})", split(row.reason, '\n')[0]);
}

// Returns the kernel whose blocks have less room on an SM than they had, if that matters.
const KernelInfo* find_lost_occupancy(const Row& before, const Row& after) {
  for (std::size_t k = 0; k < std::min(before.kernels.size(), after.kernels.size()); ++k) {
    const auto& was = before.kernels[k].occupancy;
    const auto& is = after.kernels[k].occupancy;
    if (was && is && is->blocks_per_sm < was->blocks_per_sm && is->waves > 1)
      return &before.kernels[k];
  }
  return nullptr;
}

// A rewrite only adds instructions to a control, so its code is much shorter only if ptxas no
// longer unrolls a loop. That hides a gain, since fewer loads are then in flight.
bool is_unrolled_less(const Row& variant, const Row& control) {
  const auto code_bytes = [](const Row& row) {
    std::int64_t bytes = 0;
    for (const KernelInfo& kernel : row.kernels) bytes += kernel.code ? kernel.code->code_bytes : 0;
    return static_cast<double>(bytes);
  };
  return is_timed(control) && code_bytes(control) < 0.85 * code_bytes(variant);
}

bool is_on_one_line(const Proposal& a, const Proposal& b) {
  return a.what_if.file == b.what_if.file && a.what_if.line == b.what_if.line;
}

bool changes_accesses(Cure cure) {
  return is_for_atomics(cure) || cure == Cure::coalesced || cure == Cure::no_bank_conflicts ||
         cure == Cure::one_thread;
}

// Changes the edits to ones that assume less of the code. Returns false if there are none.
bool make_cautious(Proposal& proposal) {
  const std::vector<LineEdit> before = proposal.edits;
  for (LineEdit& edit : proposal.edits) {
    if (edit.cure == Cure::one_thread) {
      edit.cure = Cure::one_lane;
      proposal.what_if.change = "one lane";
      proposal.what_if.supposing = "one lane made the write that all repeat";
    }
    for (auto& [key, pattern] : edit.instructions)
      pattern.is_always &= edit.cure != Cure::coalesced;
  }
  return proposal.edits != before;
}

class Study {
 public:
  Study(const plan::Point& point, std::size_t variant, const Row& row, const Laboratory& laboratory)
      : laboratory_(laboratory), row_(row), alone_(with_only(point, variant)) {}

  results::WhatIfs run() {
    results::WhatIfs found{row_.name};
    std::future<Trial> counting = start_counting({PtxPass()});
    std::vector<Remedy> remedies = propose_remedies(alone_.variants[0], row_, laboratory_.device);
    std::future<Trial> timing_remedies = start_remedies(remedies);
    Trial counted = counting.get();
    std::vector<Proposal> cures;
    if (!counted.counted_runs[1]) {
      found.obstacle =
          fmt::format("its instrumented code fails ({})", split(counted.rows[1].reason, '\n')[0]);
    } else if (unchanged_ = std::move(*counted.counted_runs[1]); unchanged_.lines.lines.empty()) {
      found.obstacle = "its kernels are not compiled from its sources";
    } else {
      cures = propose_cures(unchanged_);
      found.lines = unchanged_.lines.lines;
    }
    Proposals to_try;
    for (Proposal& cure : cures) {
      if (cure.what_if.row.reason.empty()) to_try.push_back(&cure);
      cure.what_if.row.status = Status::skipped;
    }
    try_all(to_try, [&] { finish_remedies(remedies, timing_remedies.get()); });
    drop_false_ceilings(cures);
    if (auto together = combine(cures)) try_all({&cures.emplace_back(std::move(*together))});
    found.all = collect(cures, &Proposal::what_if);
    for (Remedy& remedy : remedies) found.all.push_back(std::move(remedy.what_if));
    for (WhatIf& what_if : found.all) {
      what_if.row.name = row_.name;
      what_if.row.family = row_.family;
      what_if.row.params = row_.params;
    }
    return found;
  }

 private:
  // Returns the point with only that variant, which is then its baseline and gives its answers.
  static plan::Point with_only(plan::Point point, std::size_t index) {
    plan::Variant variant = std::move(point.variants[index]);
    variant.baseline.clear();
    variant.reference.clear();
    point.baseline = variant.name;
    point.variants = {std::move(variant)};
    point.has_one_variant_of_many = true;
    point.reference.clear();
    point.claims.clear();
    point.shows.clear();
    point.sampling.is_regression_gate = point.sampling.measures_energy = false;
    point.sampling.margin = std::max(point.sampling.margin, results::min_what_if_margin);
    point.sampling.budget_s /= 8;
    for (plan::Point& check : point.checks) check = with_only(std::move(check), index);
    return point;
  }

  static void derive(plan::Point& point, Role role,
                     const std::function<void(plan::Call&)>& change) {
    plan::Variant variant = point.variants[0];
    variant.name = variant.family = fmt::format("{}@{}", variant.name, point.variants.size());
    variant.role = role;
    std::ranges::for_each(variant.calls, change);
    point.variants.push_back(std::move(variant));
    for (plan::Point& check : point.checks) derive(check, role, change);
  }

  // Returns an unchecked point with the variant, and then a copy of it for each pass.
  plan::Point with_passes(const std::vector<PtxPass>& passes, Role role) const {
    plan::Point point = alone_;
    point.checks.clear();
    point.sampling.skips_checks = true;
    point.variants[0].tests.clear();
    std::ranges::fill(point.variants[0].rules, Rule{.as = Rule::As::skip});
    for (PtxPass pass : passes) {
      pass.adds_probes = role == Role::instrumented;
      derive(point, role, [&](plan::Call& call) { call.source.pass = pass; });
    }
    return point;
  }

  std::future<Trial> start_counting(const std::vector<PtxPass>& passes) const {
    plan::Point point = with_passes(passes, Role::instrumented);
    point.sampling.counting = {stats::median(row_.samples_ns) / 1e9, unchanged_.seconds};
    return laboratory_.start(std::move(point));
  }

  // Only agreement shows that another launch does all the work, so `check: skip` cannot hold here.
  std::future<Trial> start_remedies(const std::vector<Remedy>& remedies) const {
    plan::Point point = alone_;
    plan::Variant& variant = point.variants[0];
    for (std::size_t k = 0; k < point.buffers.size() && !row_.checked; ++k) {
      const std::size_t own = variant.buffers[declared_index(point.buffers, k)];
      if (variant.rules[own].as == Rule::As::skip)
        variant.rules[own] = default_rule(point.buffers[own].type);
    }
    for (const Remedy& remedy : remedies) derive(point, Role::what_if, remedy.apply);
    return laboratory_.start(std::move(point));
  }

  void finish_remedies(std::vector<Remedy>& remedies, const Trial& trial) const {
    for (std::size_t k = 0; k < remedies.size(); ++k) {
      WhatIf& what_if = remedies[k].what_if;
      const Row& row = trial.rows[k + 1];
      if (!what_if.row.reason.empty()) {
        give_up(what_if, what_if.row.reason);
      } else if (trial.rows[0].status != Status::ok) {
        give_up(what_if,
                "the variant's own output cannot serve as an answer: " + trial.rows[0].reason);
      } else if (row.status != Status::ok) {
        give_up(what_if, row.status == Status::wrong
                             ? "does not apply: its output differs from the variant's"
                             : "does not apply: " + describe_failure(row));
      } else if (what_if.change.starts_with("-maxrregcount") &&
                 code_key(row) == code_key(trial.rows[0])) {
        give_up(what_if, "does not apply: its __launch_bounds__ decide its registers");
      } else {
        keep_times(what_if, row, trial);
      }
    }
  }

  static void keep_times(WhatIf& what_if, const Row& row, const Trial& trial) {
    if (is_time_sliced(row) || is_time_sliced(trial.rows[0]))
      return give_up(what_if, "another process was using the GPU");
    if (!is_timed(trial.rows[0]))
      return give_up(what_if, "the variant could not be timed beside it");
    what_if.row = row;
    what_if.variant_ns = trial.rows[0].samples_ns;
    what_if.error_rate = trial.error_rate;
  }

  // `meanwhile` is called once, while the first code compiles.
  void try_all(const Proposals& proposals, const std::function<void()>& meanwhile = [] {}) {
    time_all(without_side_effects(proposals, meanwhile));
  }

  // An instrumented run shows whether a proposal keeps the work, and skips any stray access.
  Proposals without_side_effects(const Proposals& proposals,
                                 const std::function<void()>& meanwhile) {
    const auto pass_of = [](const Proposal* proposal) { return PtxPass{proposal->edits}; };
    auto counting =
        proposals.empty() ? std::future<Trial>() : start_counting(collect(proposals, pass_of));
    meanwhile();
    if (proposals.empty()) return {};
    const Trial trial = counting.get();
    Proposals sound, to_retry;
    for (std::size_t k = 0; k < proposals.size(); ++k) {
      Proposal& proposal = *proposals[k];
      const auto& counted = trial.counted_runs[k + 1];
      const auto fault = counted ? find_side_effect(unchanged_, *counted, proposal.edits)
                                 : describe_failure(trial.rows[k + 1]);
      if (!fault) sound.push_back(&proposal);
      if (fault) give_up(proposal.what_if, *fault);
      if (fault && counted && make_cautious(proposal)) to_retry.push_back(&proposal);
    }
    std::ranges::copy(without_side_effects(to_retry, [] {}), std::back_inserter(sound));
    return sound;
  }

  void time_all(const Proposals& proposals) {
    if (proposals.empty()) return;
    std::vector<PtxPass> passes;
    const auto row_index_of = [&](const PtxPass& pass) {
      if (!contains(passes, pass)) passes.push_back(pass);
      return 1 + (std::ranges::find(passes, pass) - passes.begin());
    };
    const auto indices = collect(proposals, [&](const Proposal* proposal) {
      PtxPass pass{.edits = proposal->edits, .max_registers = proposal->max_registers};
      const auto changed = row_index_of(pass);
      std::erase_if(pass.edits, [](const LineEdit& edit) { return !has_switch(edit.cure); });
      pass.is_control = !pass.edits.empty();
      return std::pair(changed, row_index_of(pass));
    });
    const Trial trial = laboratory_.start(with_passes(passes, Role::what_if)).get();
    Proposals to_retry;
    for (std::size_t k = 0; k < proposals.size(); ++k) {
      Proposal& proposal = *proposals[k];
      const Row& row = trial.rows[indices[k].first];
      if (row.status != Status::ok) {
        give_up(proposal.what_if, describe_failure(row));
      } else if (const KernelInfo* kernel = find_lost_occupancy(trial.rows[0], row)) {
        give_up(proposal.what_if,
                "the rewritten code needs more registers, which lowers the occupancy");
        if (proposal.max_registers > 0) continue;
        proposal.max_registers =
            registers_for(kernel->occupancy->blocks_per_sm, kernel->launch, laboratory_.device);
        to_retry.push_back(&proposal);
      } else {
        keep_times(proposal.what_if, row, trial);
        proposal.what_if.control_ns = trial.rows[indices[k].second].samples_ns;
        if (find_lost_occupancy(row, trial.rows[0]) != nullptr)
          proposal.what_if.row.notes = {"it needs fewer registers, which raises the occupancy"};
        if (proposal.what_if.kind == WhatIf::Kind::cure &&
            is_unrolled_less(trial.rows[0], trial.rows[indices[k].second]))
          doubt(proposal, "the compiler unrolls the rewritten code less than the variant");
      }
    }
    time_all(to_retry);
  }

  results::Gain gain(const Proposal& proposal) const {
    return gain_of(proposal.what_if, alone_.sampling.margin, laboratory_.timer);
  }
  double speedup(const Proposal& proposal) const {
    const results::Gain found = gain(proposal);
    return found.exists() ? found.contrast->speedup.value : 1;
  }

  // For a rewrite that has a cost of its own, a gain is a lower bound, and no gain says nothing.
  void doubt(Proposal& proposal, const std::string& why) const {
    if (!gain(proposal).exists()) return give_up(proposal.what_if, why);
    proposal.what_if.row.notes.push_back("the gain may be larger: " + why);
  }

  void drop_false_ceilings(std::vector<Proposal>& all) const {
    for (Proposal& ceiling : all) {
      const auto passes_it = [&](const Proposal& cure) {
        return is_on_one_line(cure, ceiling) && changes_accesses(cure.edits[0].cure) &&
               speedup(cure) > (1 + results::min_what_if_margin) * speedup(ceiling);
      };
      if (ceiling.what_if.kind == WhatIf::Kind::ceiling && gain(ceiling).contrast &&
          std::ranges::any_of(all, passes_it))
        give_up(ceiling.what_if,
                "a cure of that line gains more, so the rewrite has a cost of its own");
    }
  }

  // Lines that share sectors, or doubles, may each gain nothing until the others are cured too. A
  // rewrite whose own cost hid its gain would hide theirs. Of the cures for an atomic, only the
  // best one can be had.
  std::optional<Proposal> combine(const std::vector<Proposal>& cures) const {
    Proposal together{{.change = "all together"}};
    std::vector<std::string> names;
    for (const Proposal& cure : cures) {
      const LineEdit& edit = cure.edits[0];
      const bool is_costly = !cure.what_if.variant_ns.empty() && !gain(cure).contrast;
      const bool shares_its_cost = edit.cure == Cure::in_float ||
                                   (edit.cure == Cure::coalesced &&
                                    edit.instructions.begin()->second.group > 1 && !is_costly);
      const auto is_better = [&](const Proposal& other) {
        return is_for_atomics(edit.cure) && is_for_atomics(other.edits[0].cure) &&
               is_on_one_line(cure, other) &&
               std::pair(speedup(other), &other) > std::pair(speedup(cure), &cure);
      };
      if (cure.what_if.kind != WhatIf::Kind::cure || (speedup(cure) == 1 && !shares_its_cost) ||
          std::ranges::any_of(cures, is_better))
        continue;
      together.edits.insert(together.edits.end(), cure.edits.begin(), cure.edits.end());
      together.max_registers = std::max(together.max_registers, cure.max_registers);
      names.push_back(cure.what_if.name());
    }
    together.what_if.supposing = join(names, ", ");
    return names.size() > 1 ? std::optional(together) : std::nullopt;
  }

  const Laboratory& laboratory_;
  const Row& row_;
  plan::Point alone_;
  measure::CountedRun unchanged_;
};

// Returns why no what-if can be made of the variant, or "".
std::string obstacle_to(const plan::Variant& variant, const Row& row, const DeviceInfo& device) {
  if (!device.traits.reports_gpu_time) return "--what-if needs a GPU";
  if (contains(variant.calls, CallKind::python, &plan::Call::kind))
    return "Python launches its kernels";
  return is_time_sliced(row) ? "another process was using the GPU" : "";
}

}  // namespace

void study(const plan::Point& point, const Laboratory& laboratory, results::Point& result) {
  for (const Row& row : result.rows) {
    const auto is_better_member = [&](const Row& other) {
      const auto rank = [](const Row& of) {
        return std::tuple(!is_eligible(of), stats::median(of.samples_ns), &of);
      };
      return other.family == row.family && is_timed(other) && rank(other) < rank(row);
    };
    if (row.role != Role::declared || !is_timed(row) ||
        std::ranges::any_of(result.rows, is_better_member))
      continue;
    const auto variant = std::ranges::find(point.variants, row.name, &plan::Variant::name);
    const std::string obstacle = obstacle_to(*variant, row, laboratory.device);
    results::WhatIfs& found = result.what_ifs.emplace_back(results::WhatIfs{row.name, obstacle});
    try {
      if (obstacle.empty())
        found = Study(point, variant - point.variants.begin(), row, laboratory).run();
    } catch (const InputError& error) {
      found.obstacle = "it cannot run apart from its rivals: " + std::string(error.problem());
    }
  }
}

}  // namespace gpuexp::what_if
