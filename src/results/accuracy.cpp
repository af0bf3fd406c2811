#include "results/accuracy.h"

#include <algorithm>

namespace gpuexp::results {
namespace {

// The order of a sum, or where a kernel rounds, changes an error by up to about this factor.
constexpr double same_error = 3;

bool has_error(const Row& row) {
  return row.status == Status::ok && row.accuracy && std::isfinite(row.accuracy->relative_error);
}

double error_of(const Row& row) {
  return std::max(row.accuracy->relative_error, row.accuracy->rounding);
}

bool is_coarser(const Row& a, const Row& b) { return error_of(a) > same_error * error_of(b); }

}  // namespace

bool errors_differ(const Point& point) {
  double least = INFINITY;
  double most = 0;
  for (const Row& row : point.rows) {
    if (!has_error(row)) continue;
    least = std::min(least, error_of(row));
    most = std::max(most, error_of(row));
  }
  return most > same_error * least;
}

std::optional<std::size_t> weigh_accuracy(
    const Point& point, const std::function<bool(std::size_t, std::size_t)>& is_slower,
    Judgement& judgement) {
  const std::vector<Row>& rows = point.rows;
  std::vector<std::size_t> by_time;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (can_be_best(rows[i]) && has_error(rows[i])) by_time.push_back(i);
  }
  std::ranges::sort(by_time, {},
                    [&](std::size_t i) { return judgement.rows[i].time_ns->median.value; });
  for (const std::size_t i : by_time) {
    judgement.rows[i].is_unbeaten = std::ranges::none_of(by_time, [&](std::size_t rival) {
      return !is_coarser(rows[rival], rows[i]) &&
             (is_coarser(rows[i], rows[rival]) ? !is_slower(rival, i) : is_slower(i, rival));
    });
  }
  if (by_time.empty() || !has_error(rows[*judgement.fastest])) return std::nullopt;
  const Row& least =
      rows[std::ranges::min(by_time, {}, [&](std::size_t i) { return error_of(rows[i]); })];
  if (!is_coarser(rows[*judgement.fastest], least)) return std::nullopt;
  return *std::ranges::find_if(by_time, [&](std::size_t i) { return !is_coarser(rows[i], least); });
}

}  // namespace gpuexp::results
