#include "tune/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "compile/disassemblies.h"
#include "core_types/to_string.h"
#include "results/judge.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/parallel.h"

namespace gpuexp::tune {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t smallest_heat = 16;
constexpr std::size_t largest_heat = 256;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// What its members cost, leaving out what any heat does, such as running the reference.
double measuring_s(const results::Point& record) {
  constexpr double restart_s = 1;
  double total_s = 0;
  for (const results::Row& row : record.rows) {
    if (!row.entry) continue;
    for (const double ns : row.samples_ns) total_s += 2 * ns / 1e9;
    if (row.status == Status::crashed || row.status == Status::timeout) total_s += restart_s;
  }
  return total_s;
}

// A kill loses one heat, and a crash repeats one, so a heat should take a few seconds at most.
std::size_t next_size(std::size_t size, double cost_s) {
  return std::clamp(cost_s < 1.5 ? 2 * size
                    : cost_s > 4 ? size / 2
                                 : size,
                    smallest_heat, largest_heat);
}

worker::PackedTask packed(const Task& task) { return {pack(task), python_for(task)}; }

template <class Visit>
void in_chunks(std::span<const Coordinates> places, const Visit& visit) {
  for (std::size_t k = 0; k < places.size(); k += largest_heat) {
    throw_if_interrupted();
    visit(places.subspan(k, std::min(largest_heat, places.size() - k)));
  }
}

}  // namespace

Tuner::Tuner(const TuningContext& context, std::size_t index, results::Shard share)
    : context_(context), index_(index), share_(share), roster_(context.plan.roster(index)) {
  const plan::Point point = context.plan.point(index);
  blank_ = {.index = index, .experiment = point.experiment, .params = point.params};
  timeout_s_ = point.sampling.timeout_s;
  for (const plan::SearchSpace& space : roster_->spaces) {
    const Ranking& family = families_.emplace_back(space, share, point.sampling.seed);
    // A few members stand for the space of a search.
    const auto sample =
        space.is_searched() ? Ranking(space, {}, 0).next(largest_heat) : std::vector<Coordinates>();
    in_chunks(space.is_searched() ? sample : space.listed, [&](auto places) {
      std::string all = fmt::format("{} {} {}", space.size, space.most_members.value_or(0),
                                    space.most_seconds.value_or(0));
      for (const auto& [name, identity] : identities_by_name(family.space().members(places)))
        all += identity;
      context_.tasks.identify_by(index, all);
    });
  }
}

std::map<std::string, std::string> Tuner::identities_by_name(
    const std::vector<plan::Member>& members) const {
  const plan::Point heat = context_.plan.heat(index_, members);
  std::vector<std::string> identities = context_.tasks.identities_of_members(index_, heat);
  std::map<std::string, std::string> by_name;
  for (std::size_t k = 0; k < identities.size(); ++k)
    by_name[heat.variants[k].name] = std::move(identities[k]);
  return by_name;
}

// Only a member that ran out of time depends on the limit.
std::string Tuner::as_saved(const std::string& identity, const results::Row& row) const {
  return row.status == Status::timeout ? hash_of(fmt::format("{} {}", identity, timeout_s_))
                                       : identity;
}

bool Tuner::resume(results::Point& earlier) {
  if (earlier.experiment != blank_.experiment ||
      to_string(earlier.params) != to_string(blank_.params))
    return false;
  std::vector<results::Row>& rows = earlier.heats->rows;
  std::vector<bool> holds(rows.size());
  std::vector<results::Heats::Family> families;
  for (Ranking& family : families_) {
    const plan::SearchSpace& space = family.space();
    std::vector<Coordinates> saved;
    std::vector<std::size_t> saved_rows;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (!rows[k].entry || rows[k].family != space.name()) continue;
      const auto place = space.family->sweep.locate(space.scope, rows[k].params);
      if (!place || !family.owns(*place)) continue;
      saved.push_back(*place);
      saved_rows.push_back(k);
    }
    auto k = saved_rows.begin();
    in_chunks(saved, [&](auto places) {
      const std::vector<plan::Member> members = space.members(places);
      const auto identities = identities_by_name(members);
      for (const plan::Member& member : members) {
        const results::Row& row = rows[*k];
        holds[*k] = row.entry->identity == as_saved(identities.at(member.name), row);
        if (holds[*k++]) family.note(member.place, row);
      }
    });
    for (const results::Heats::Family& before : earlier.heats->families) {
      if (before.name == space.name() && family.taken() > 0) family.spent_s = before.spent_s;
    }
    families.push_back(line_for({}, family, family.spent_s).heats->families[0]);
  }
  std::erase_if(rows, [&](const results::Row& row) { return !holds[&row - rows.data()]; });
  earlier.index = index_;
  earlier.heats = {std::move(families), std::move(rows), is_split()};
  return true;
}

// Where the baseline is skipped, every heat must still be checked against one and the same variant.
void Tuner::find_stand_in() {
  constexpr std::size_t most_candidates = 1024;
  std::vector<plan::Member> candidates = roster_->certain;
  for (const plan::SearchSpace& space : roster_->spaces) {
    const std::span first(space.listed.data(), std::min(space.listed.size(), most_candidates));
    std::ranges::move(space.members(first), std::back_inserter(candidates));
    if (!space.family->is_listed)
      std::ranges::move(space.members(Ranking(space, {}, 0).next(largest_heat)),
                        std::back_inserter(candidates));
  }
  std::ranges::stable_sort(candidates, {}, &plan::Member::family);
  for (std::vector<plan::Member> batch;;) {  // at first, of the baseline alone
    plan::Point point = context_.plan.heat(index_, batch);
    point.checks.clear();
    Task task = context_.tasks.bind(
        point, compile::compile_modules(point, context_.modules, /*first_delays=*/0));
    task.record.heats.emplace();  // without entries, so nothing is timed
    for (const results::Row& row : measure(task).rows) {
      if (row.status == Status::skipped) continue;
      const auto member = std::ranges::find(batch, row.name, &plan::Member::name);
      if (member != batch.end()) stand_in_ = {*member};
      return;
    }
    if (candidates.empty()) return;
    const auto end =
        candidates.begin() + std::min<std::ptrdiff_t>(std::ssize(candidates), smallest_heat);
    batch.assign(candidates.begin(), end);
    candidates.erase(candidates.begin(), end);
  }
}

void Tuner::run(const compile::Progress& progress) {
  find_stand_in();
  for (Ranking& family : families_) run_heats(family, progress);
  if (!is_split()) return run_final();
  results::Point done = line_for(blank_, families_.front(), 0);
  done.heats->shards_done = {share_.index};
  context_.writer.append(done);
}

// While one heat runs on each device, the next few compile.
void Tuner::run_heats(Ranking& family, const compile::Progress& progress) {
  const auto baseline = std::ranges::find(roster_->certain, roster_->baseline, &plan::Member::name);
  const bool has_baseline =
      baseline != roster_->certain.end() && baseline->family == family.space().family;
  const std::size_t workers = context_.supervisor.workers();
  const std::size_t most_ahead =
      family.space().is_searched() ? 1 : workers + 2 + 4 * core_count() / smallest_heat;
  std::size_t size = smallest_heat;
  std::size_t done = family.taken();
  std::deque<Heat> ahead;
  for (auto since = Clock::now();;) {
    progress(done, family.planned());
    while (ahead.size() < most_ahead) {
      const auto places = family.next(size, has_baseline ? &baseline->place : nullptr);
      if (places.empty()) break;
      ahead.push_back(start_compiling(family, places));
    }
    if (ahead.empty()) return;
    std::deque<std::size_t> now;
    while (now.size() < std::min(workers, ahead.size())) now.push_back(now.size());
    const auto waiting = Clock::now();
    for (const std::size_t k : now) ahead[k].modules.wait();
    const double waited_s = seconds_since(waiting);
    context_.supervisor.measure(
        now, [&](std::size_t k) { return packed(task_of(ahead[k], family)); },
        [&](results::Point record) {
          const Heat& heat = ahead[record.index];
          size = next_size(heat.members.size(), waited_s + measuring_s(record));
          done += heat.members.size();
          save(std::move(record), family, seconds_since(std::exchange(since, Clock::now())));
        });
    ahead.erase(ahead.begin(), ahead.begin() + std::ssize(now));
  }
}

Tuner::Heat Tuner::start_compiling(const Ranking& family,
                                   std::span<const Coordinates> places) const {
  Heat heat{family.space().members(places)};
  std::vector<plan::Member> all = heat.members;
  all.insert(all.end(), stand_in_.begin(), stand_in_.end());
  heat.point = std::make_shared<plan::Point>(context_.plan.heat(index_, all));
  heat.modules = std::async(std::launch::async, [point = heat.point, &earlier = context_.modules] {
    return compile::compile_modules(*point, earlier, /*first_delays=*/0);
  });
  return heat;
}

Task Tuner::task_of(Heat& heat, const Ranking& family) const {
  const std::vector<std::string> identities =
      context_.tasks.identities_of_members(index_, *heat.point);
  Task task = context_.tasks.bind(*heat.point, heat.modules.get());
  task.record.heats.emplace();
  for (const plan::Member& member : stand_in_) {
    task.record.baseline = member.name;
    for (Task& check : task.checks) check.record.baseline = member.name;
  }
  task.sampling.best_ns = family.best_ns();
  for (std::size_t k = 0; k < identities.size(); ++k) {
    results::Row& row = task.record.rows[k];
    const auto member = std::ranges::find(heat.members, row.name, &plan::Member::name);
    if (member != heat.members.end()) row.entry = {identities[k], member->place};
  }
  return task;
}

results::Point Tuner::line_for(results::Point record, const Ranking& family, double spent_s) const {
  const plan::SearchSpace& space = family.space();
  record.index = index_;
  record.heats = {{{space.name(), space.size, !space.family->is_listed, spent_s}},
                  std::exchange(record.rows, {}),
                  is_split()};
  return record;
}

// There may be a million such rows, so they keep little more than the CSV shows.
void Tuner::save(results::Point record, Ranking& family, double spent_s) {
  std::erase_if(record.rows, [](const results::Row& row) { return !row.entry; });
  for (results::Row& row : record.rows) {
    family.note(row.entry->place, row);
    row.entry->place.clear();
    row.entry->identity = as_saved(row.entry->identity, row);
    row.entry->direct = !record.direct.empty();
    row.host_code.clear();
    for (results::Kernel& kernel : row.kernels) {
      kernel = {.launch = kernel.launch, .code = std::move(kernel.code)};
      if (kernel.code) kernel.code->hash.clear();
    }
  }
  family.spent_s += spent_s;
  context_.writer.append(line_for(std::move(record), family, spent_s));
}

// A GPU that warms up favours the early heats. So where more are close than the final has room for,
// they meet in one more heat.
std::vector<Coordinates> Tuner::finalists_of(Ranking& family) {
  constexpr std::size_t most_in_final = 16;
  const Timer timer = context_.supervisor.timer();
  const bool can_rank = context_.plan.device().traits.reports_gpu_time;
  std::vector<Coordinates> close = family.leaders(can_rank ? largest_heat : most_in_final, timer);
  if (close.size() <= most_in_final) return close;
  Ranking semifinal(family.space(), {}, 0);
  Heat heat = start_compiling(family, close);
  results::Point record = measure(task_of(heat, semifinal));
  for (const results::Row& row : record.rows) {
    if (row.entry) semifinal.note(row.entry->place, row);
  }
  save(std::move(record), family, 0);
  return semifinal.leaders(most_in_final, timer);
}

// A member may pass its heat and fail here. If all of a family's do, the next in line get a chance.
void Tuner::run_final() {
  constexpr int most_finals = 4;
  std::vector<results::Row> failed;
  results::Point record;
  for (int finals = 0, again = 1; again > 0 && finals < most_finals; ++finals) {
    std::vector<plan::Member> members;
    for (Ranking& family : families_)
      std::ranges::move(family.space().members(finalists_of(family)), std::back_inserter(members));
    std::ranges::copy_if(record.rows, std::back_inserter(failed), results::has_failed);
    std::vector<plan::Member> all = members;
    all.insert(all.end(), stand_in_.begin(), stand_in_.end());
    const plan::Point point = context_.plan.final(index_, all);
    const compile::Modules modules =
        compile::compile_modules(point, context_.modules, context_.modules.first_delays);
    const compile::Disassemblies code(modules, /*with_lines=*/false);
    record = measure(context_.tasks.bind(point, modules));
    code.add_counts(record);
    again = 0;
    for (Ranking& family : families_) {
      std::array<int, 2> counts{};  // of those that are not timed, and that are
      for (const plan::Member& member : members) {
        if (member.family != family.space().family) continue;
        const results::Row& row = *std::ranges::find(record.rows, member.name, &results::Row::name);
        ++counts.at(results::is_timed(row));
        if (!results::is_timed(row)) family.note(member.place, row);
      }
      again += counts[0] > 0 && counts[1] == 0 && !family.leaders(2, {}).empty() ? 1 : 0;
    }
  }
  for (results::Row& row : failed) {
    if (std::ranges::count(record.rows, row.name, &results::Row::name) == 0)
      record.rows.push_back(std::move(row));
  }
  record.index = index_;
  record.identity = context_.tasks.identities()[index_];
  context_.writer.append(record);
}

results::Point Tuner::measure(const Task& task) const {
  results::Point record;
  context_.supervisor.measure(
      {0}, [&](std::size_t) { return packed(task); },
      [&](results::Point measured) { record = std::move(measured); });
  return record;
}

}  // namespace gpuexp::tune
