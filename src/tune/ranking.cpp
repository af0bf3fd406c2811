#include "tune/ranking.h"

#include <algorithm>

#include "results/judge.h"
#include "results/screening.h"
#include "tune/search.h"

namespace gpuexp::tune {

Ranking::Ranking(const plan::SearchSpace& space, results::Shard share, std::uint64_t seed)
    : space_(&space), share_(share), seed_(seed + share.index) {}

bool Ranking::owns(const Coordinates& coordinates) const {
  const std::vector<Coordinates>& listed = space_->listed;
  if (!space_->contains(coordinates)) return false;
  if (space_->family->is_listed || coordinates == listed.front())
    return share_.has(std::ranges::lower_bound(listed, coordinates) - listed.begin());
  std::uint64_t hash = 0;
  for (const std::uint32_t k : coordinates) hash = (hash ^ hash >> 29 ^ k) * 0x9E3779B97F4A7C15 + 1;
  return share_.has(hash >> 32);
}

void Ranking::note(const Coordinates& coordinates, const results::Row& row) {
  Result& result = results_[coordinates] = {};
  if (!results::is_timed(row)) return;
  // A time-sliced member stays in the running, since it may be the best one.
  result = {!results::is_eligible(row), std::max(stats::median(row.samples_ns), 1.0)};
  if (!results::was_dropped(row)) best_ = std::min(best_, result);
}

std::optional<double> Ranking::best_ns() const {
  return std::isfinite(best_.time_ns) ? std::optional(best_.time_ns) : std::nullopt;
}

std::size_t Ranking::share_of(std::size_t all) const {
  return all / share_.count + (share_.index < all % share_.count ? 1 : 0);
}

std::size_t Ranking::planned() const {
  return share_of(space_->is_searched() ? space_->max_members.value_or(0) : space_->listed.size());
}

std::vector<Coordinates> Ranking::search(std::size_t count) const {
  std::vector<Tried> tried;
  tried.reserve(results_.size());
  for (const auto& [coordinates, result] : results_)
    tried.push_back(
        {coordinates, result.cannot_be_best && !best_.cannot_be_best ? INFINITY : result.time_ns});
  return next_batch({[&](std::mt19937_64& random) { return space_->draw(random); },
                     [&](const Coordinates& coordinates) { return is_untried(coordinates); }},
                    std::move(tried), count, seed_);
}

std::vector<Coordinates> Ranking::next(std::size_t max_count, const Coordinates* first) {
  std::vector<Coordinates> batch;
  const auto take = [&](const Coordinates& coordinates) {
    if (batch.size() < max_count && is_untried(coordinates))
      results_[batch.emplace_back(coordinates)] = {};
  };
  if (space_->is_searched()) {
    max_count = largest_batch;
    if (space_->max_members) {
      max_count = std::min(std::clamp<std::size_t>(planned() / 4, 2, largest_batch),
                           planned() - std::min(planned(), taken()));
    }
    if (max_count == 0 || (space_->max_seconds && spent_s >= *space_->max_seconds)) return {};
    if (first != nullptr) take(*first);
    std::ranges::for_each(search(max_count - batch.size()), take);
  }
  for (; batch.size() < max_count && cursor_ < space_->listed.size(); ++cursor_)
    take(space_->listed[cursor_]);
  return batch;
}

std::vector<Coordinates> Ranking::leaders(std::size_t max_count, const Timer& timer) const {
  constexpr std::size_t min_count = 2;
  constexpr double max_ratio = 1.15;  // the clock may drift nearly this much between batches
  std::vector<std::pair<Result, const Coordinates*>> ranked;
  for (const auto& [coordinates, result] : results_) {
    if (std::isfinite(result.time_ns)) ranked.emplace_back(result, &coordinates);
  }
  std::ranges::stable_sort(ranked, [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Coordinates> chosen;
  for (const auto& [result, coordinates] : ranked) {
    const Result& best = ranked[0].first;
    const bool is_close = result.cannot_be_best == best.cannot_be_best &&
                          result.time_ns <= max_ratio * best.time_ns + 4 * timer.tick_ns;
    if (chosen.size() >= (is_close ? max_count : min_count)) break;
    chosen.push_back(*coordinates);
  }
  return chosen;
}

}  // namespace gpuexp::tune
