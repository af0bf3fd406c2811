#include "results/screening.h"

#include <algorithm>
#include <set>

namespace gpuexp::results {

void ScreeningMerger::add(ScreeningRecord record) {
  Screening& all = all_.screening;
  for (Row& row : record.screening.rows) {
    const auto [index, is_new] =
        row_indices_.try_emplace(std::hash<std::string>()(row.name), all.rows.size());
    const bool is_repeat = !is_new && all.rows[index->second].name == row.name;
    (is_repeat ? all.rows[index->second] : all.rows.emplace_back()) = std::move(row);
  }
  for (Screening::Family& family : record.screening.families) {
    const auto known = std::ranges::find(all.families, family.name, &Screening::Family::name);
    if (known != all.families.end()) family.spent_s += known->spent_s;
    (known != all.families.end() ? *known : all.families.emplace_back()) = std::move(family);
  }
  all.is_split |= record.screening.is_split;
  for (const std::size_t shard : record.screening.shards_done) {
    if (std::ranges::count(all.shards_done, shard) == 0) all.shards_done.push_back(shard);
  }
  record.point.reference_failed |= all_.point.reference_failed;
  record.point.reference_skipped |= all_.point.reference_skipped;
  record.point.dependencies.merge(all_.point.dependencies);
  all_.point = std::move(record.point);
}

void add_screening(Point& final, Screening screening) {
  std::set<std::string_view> finalists;
  for (const Row& row : final.rows) finalists.insert(row.name);
  std::erase_if(screening.rows, [&](const Row& row) { return finalists.contains(row.name); });
  screening.has_final = true;
  final.screening = std::move(screening);
}

bool is_unfinished(const Point& point, std::size_t shard_count) {
  return lacks_final(point) &&
         (!point.screening->is_split || point.screening->shards_done.size() < shard_count);
}

}  // namespace gpuexp::results
