#include "tune/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "core_types/to_string.h"
#include "results/judge.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/parallel.h"

namespace gpuexp::tune {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t min_batch_members = 16;
constexpr std::size_t max_batch_members = 256;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Estimates what a batch's members took, without what every batch does, such as the reference.
double measuring_s(const results::Point& result) {
  constexpr double restart_s = 1;
  double total_s = 0;
  for (const results::Row& row : result.rows) {
    if (!row.screening) continue;
    for (const double ns : row.samples_ns) total_s += 2 * ns / 1e9;
    if (row.status == Status::crashed || row.status == Status::timeout) total_s += restart_s;
  }
  return total_s;
}

// A kill loses one batch, and a crash repeats one, so a batch should take a few seconds at most.
std::size_t next_batch_size(std::size_t size, double cost_s) {
  if (cost_s < 1.5) size *= 2;
  if (cost_s > 4) size /= 2;
  return std::clamp(size, min_batch_members, max_batch_members);
}

template <class Visit>
void in_chunks(std::span<const Coordinates> all, const Visit& visit) {
  for (std::size_t k = 0; k < all.size(); k += max_batch_members) {
    throw_if_interrupted();
    visit(all.subspan(k, std::min(max_batch_members, all.size() - k)));
  }
}

results::Screening::Family summary_of(const Ranking& family, double spent_s) {
  const plan::SearchSpace& space = family.space();
  return {space.name(), space.size, /*is_estimate=*/!space.family->is_listed, spent_s};
}

void append(std::vector<plan::Member>& members, const std::vector<plan::Member>& more) {
  members.insert(members.end(), more.begin(), more.end());
}

}  // namespace

Tuner::Tuner(TuningContext& context, std::size_t index, results::Shard share)
    : context_(context), index_(index), share_(share), roster_(context.plan().roster(index)) {
  const plan::Point point = context.plan().point(index);
  heading_ = {.index = index, .experiment = point.experiment, .params = point.params};
  timeout_s_ = point.sampling.timeout_s;
  for (const plan::SearchSpace& space : roster_->spaces) {
    families_.emplace_back(space, share, point.sampling.seed);
    // A searched space is too large to list, so a few members stand for it.
    const auto sample = space.is_searched() ? Ranking(space, {}, 0).next(max_batch_members)
                                            : std::vector<Coordinates>();
    in_chunks(space.is_searched() ? sample : space.listed, [&](auto chunk) {
      std::string all = fmt::format("{} {} {}", space.size, space.max_members.value_or(0),
                                    space.max_seconds.value_or(0));
      for (const auto& [name, identity] : identities_by_name(space.members(chunk))) all += identity;
      context_.add_to_identity(index, all);
    });
  }
}

std::map<std::string, std::string> Tuner::identities_by_name(const Members& members) const {
  const plan::Point batch = context_.plan().screening_batch(index_, members);
  std::vector<std::string> identities = context_.identities_of_members(index_, batch);
  std::map<std::string, std::string> by_name;
  for (std::size_t k = 0; k < identities.size(); ++k)
    by_name[batch.variants[k].name] = std::move(identities[k]);
  return by_name;
}

// Only the result of a member that ran out of time depends on the timeout.
std::string Tuner::as_saved(const std::string& identity, const results::Row& row) const {
  return row.status == Status::timeout ? hash_of(fmt::format("{} {}", identity, timeout_s_))
                                       : identity;
}

bool Tuner::resume(results::ScreeningRecord& earlier) {
  if (earlier.point.experiment != heading_.experiment ||
      to_string(earlier.point.params) != to_string(heading_.params))
    return false;
  context_.remove_changed(index_, earlier.point.dependencies);
  dependencies_ = earlier.point.dependencies;
  std::vector<results::Row>& rows = earlier.screening.rows;
  std::vector<bool> holds(rows.size());
  std::vector<results::Screening::Family> summaries;
  for (Ranking& family : families_) {
    const plan::SearchSpace& space = family.space();
    std::vector<Coordinates> saved;
    std::vector<std::size_t> saved_rows;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (!rows[k].screening || rows[k].family != space.name() || is_time_sliced(rows[k])) continue;
      const std::string& files = rows[k].screening->dependencies;
      if (!files.empty() && !dependencies_.contains(files)) continue;
      const auto coordinates = space.family->sweep.locate(space.scope, rows[k].params);
      if (!coordinates || !family.owns(*coordinates)) continue;
      saved.push_back(*coordinates);
      saved_rows.push_back(k);
    }
    auto k = saved_rows.begin();
    in_chunks(saved, [&](auto chunk) {
      const Members members = space.members(chunk);
      const auto identities = identities_by_name(members);
      for (const plan::Member& member : members) {
        const results::Row& row = rows[*k];
        holds[*k] = row.screening->identity == as_saved(identities.at(member.name), row);
        if (holds[*k++]) family.note(member.coordinates, row);
      }
    });
    for (const results::Screening::Family& before : earlier.screening.families) {
      if (before.name == space.name() && family.taken() > 0) family.spent_s = before.spent_s;
    }
    summaries.push_back(summary_of(family, family.spent_s));
  }
  std::erase_if(rows, [&](const results::Row& row) { return !holds[&row - rows.data()]; });
  earlier.point.index = index_;
  earlier.screening = {std::move(summaries), std::move(rows), is_split()};
  return true;
}

// If the baseline is skipped, every batch must still be checked against one and the same variant.
// The first variant that is not skipped takes that part.
void Tuner::find_stand_in_for_baseline() {
  constexpr std::size_t max_candidates = 1024;
  Members candidates = roster_->always_run;
  for (const plan::SearchSpace& space : roster_->spaces) {
    append(candidates,
           space.members({space.listed.data(), std::min(space.listed.size(), max_candidates)}));
    if (!space.family->is_listed)
      append(candidates, space.members(Ranking(space, {}, 0).next(max_batch_members)));
  }
  std::ranges::stable_sort(candidates, {}, &plan::Member::family);
  for (Members tried;;) {  // the first batch has only the baseline
    plan::Point batch = context_.plan().screening_batch(index_, tried);
    batch.checks.clear();
    for (plan::Variant& variant : batch.variants) variant.is_timed = false;
    for (const results::Row& row : measure(context_.start_compiling(std::move(batch))).rows) {
      if (row.status == Status::skipped) continue;
      const auto member = std::ranges::find(tried, row.name, &plan::Member::name);
      if (member != tried.end()) stand_in_ = {*member};
      return;
    }
    if (candidates.empty()) return;
    const auto end =
        candidates.begin() + std::min<std::ptrdiff_t>(std::ssize(candidates), min_batch_members);
    tried.assign(candidates.begin(), end);
    candidates.erase(candidates.begin(), end);
  }
}

void Tuner::run(const compile::Progress& progress) {
  find_stand_in_for_baseline();
  for (Ranking& family : families_) screen(family, progress);
  if (!is_split()) return run_final();
  context_.save({heading_, {{summary_of(families_.front(), 0)}, {}, true, {share_.index}}});
}

// While one batch runs on each device, the next few compile.
void Tuner::screen(Ranking& family, const compile::Progress& progress) {
  const auto baseline =
      std::ranges::find(roster_->always_run, roster_->baseline, &plan::Member::name);
  const bool has_baseline =
      baseline != roster_->always_run.end() && baseline->family == family.space().family;
  const std::size_t workers = context_.workers();
  const std::size_t max_pending =
      family.space().is_searched() ? 1 : workers + 2 + 4 * core_count() / min_batch_members;
  std::size_t size = min_batch_members;
  std::size_t done = family.taken();
  std::vector<PendingPoint> pending;
  std::vector<Members> members;  // of each pending batch
  for (auto last_saved = Clock::now();;) {
    progress(done, family.planned());
    while (pending.size() < max_pending) {
      const auto next = family.next(size, has_baseline ? &baseline->coordinates : nullptr);
      if (next.empty()) break;
      pending.push_back(start_batch(members.emplace_back(family.space().members(next))));
    }
    if (pending.empty()) return;
    const auto due = std::span(pending).first(std::min(workers, pending.size()));
    const auto waiting = Clock::now();
    for (PendingPoint& batch : due) {
      batch.modules.wait();
      auto point = std::make_shared<plan::Point>(*batch.point);
      point->sampling.best_ns = family.best_ns();
      batch.point = std::move(point);
    }
    const double waited_s = seconds_since(waiting);
    context_.measure(index_, due, [&](std::size_t k, results::Point result) {
      size = next_batch_size(members[k].size(), waited_s + measuring_s(result));
      done += members[k].size();
      save_batch(std::move(result), members[k], family,
                 seconds_since(std::exchange(last_saved, Clock::now())));
    });
    members.erase(members.begin(), members.begin() + std::ssize(due));
    pending.erase(pending.begin(), pending.begin() + std::ssize(due));
  }
}

// The baseline, or its stand-in, joins each batch to give the answers, and is not timed there.
PendingPoint Tuner::start_batch(const Members& members) const {
  Members all = members;
  append(all, stand_in_);
  plan::Point batch = context_.plan().screening_batch(index_, all);
  for (plan::Variant& variant : batch.variants)
    variant.is_timed = std::ranges::count(members, variant.name, &plan::Member::name) > 0;
  for (const plan::Member& member : stand_in_) {
    batch.baseline = member.name;
    for (plan::Point& check : batch.checks) check.baseline = member.name;
  }
  return context_.start_compiling(std::move(batch));
}

// There may be a million screened rows, so each keeps little more than the CSV shows.
void Tuner::save_batch(results::Point result, const Members& members, Ranking& family,
                       double spent_s) {
  std::vector<results::Row> rows = std::exchange(result.rows, {});
  std::erase_if(rows, [](const results::Row& row) { return !row.screening; });
  for (results::Row& row : rows) {
    family.note(std::ranges::find(members, row.name, &plan::Member::name)->coordinates, row);
    row.screening->identity = as_saved(row.screening->identity, row);
    row.screening->direct = !result.direct.empty();
    row.host_code.clear();
    for (KernelInfo& kernel : row.kernels) {
      kernel = {.launch = kernel.launch, .code = std::move(kernel.code)};
      if (kernel.code) kernel.code->hash.clear();
    }
  }
  family.spent_s += spent_s;
  dependencies_.insert(result.dependencies.begin(), result.dependencies.end());
  result.index = index_;
  context_.save({std::move(result), {{summary_of(family, spent_s)}, std::move(rows), is_split()}});
}

// A GPU that warms up favours the early batches. So if more members are close to the best than the
// final comparison has room for, those members are screened once more, together.
std::vector<Coordinates> Tuner::finalists_of(Ranking& family) {
  constexpr std::size_t max_finalists = 16;
  const Timer timer = context_.timer();
  const bool can_rank = context_.plan().device().traits.reports_gpu_time;
  auto close = family.leaders(can_rank ? max_batch_members : max_finalists, timer);
  if (close.size() <= max_finalists) return close;
  const Members members = family.space().members(close);
  results::Point result = measure(start_batch(members));
  Ranking together(family.space(), {}, 0);
  for (const plan::Member& member : members)
    together.note(member.coordinates,
                  *std::ranges::find(result.rows, member.name, &results::Row::name));
  save_batch(std::move(result), members, family, 0);
  return together.leaders(max_finalists, timer);
}

// A member may pass its screening and fail here. If all the finalists of a family do, the final
// comparison runs again with the next best.
void Tuner::run_final() {
  constexpr int max_attempts = 4;
  std::vector<results::Row> failed;
  plan::Point planned;
  results::Point result;
  bool again = true;
  for (int attempt = 0; again && attempt < max_attempts; ++attempt) {
    Members finalists;
    for (Ranking& family : families_)
      append(finalists, family.space().members(finalists_of(family)));
    std::ranges::copy_if(result.rows, std::back_inserter(failed), results::has_failed);
    Members all = finalists;
    append(all, stand_in_);
    planned = context_.plan().final(index_, all);
    result = measure(context_.start_compiling(planned));
    again = false;
    for (Ranking& family : families_) {
      bool any_timed = false;
      bool any_lost = false;
      for (const plan::Member& member : finalists) {
        if (member.family != family.space().family) continue;
        const results::Row& row = *std::ranges::find(result.rows, member.name, &results::Row::name);
        (results::is_timed(row) ? any_timed : any_lost) = true;
        if (!results::is_timed(row)) family.note(member.coordinates, row);
      }
      again |= any_lost && !any_timed && !family.leaders(2, {}).empty();
    }
  }
  for (results::Row& row : failed) {
    if (std::ranges::count(result.rows, row.name, &results::Row::name) == 0)
      result.rows.push_back(std::move(row));
  }
  result.index = index_;
  result.dependencies.insert(dependencies_.begin(), dependencies_.end());
  context_.save_final(planned, std::move(result));
}

results::Point Tuner::measure(const PendingPoint& point) const {
  results::Point result;
  context_.measure(index_, {&point, 1},
                   [&](std::size_t, results::Point measured) { result = std::move(measured); });
  return result;
}

}  // namespace gpuexp::tune
