#include "plan/sweeps/range.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace gpuexp::plan {
namespace {

long double evaluate_wide(const config::Expression& expression, const expr::Scope& scope) {
  const expr::Number number = expr::number_of(expression, scope);
  return number.is_real ? number.real : static_cast<long double>(number.whole);
}

bool is_whole(const config::Expression& expression, const expr::Scope& scope) {
  return std::holds_alternative<std::int64_t>(expr::value_of(expression, scope));
}

const char* advice_for_endless(const config::Range& range, long double from, long double to,
                               long double by) {
  if (by == 0 && contains(range.by.text, '/'))
    return "`/` rounds integers down, so write 0.5 for 1 / 2";
  if (!range.multiplies) return "use a `step` above 0 to go up, or below 0 to go down";
  if (from > 0 && to == 0) return "multiplying never reaches 0, so end above it, as with `to: 1`";
  if (to > 0 && to < from && by > 1)
    return "`to` is the last value, so raise it, or go down with `times: 0.5`";
  return "start above 0, with `times: 2` to go up or `times: 0.5` to go down";
}

}  // namespace

Range::Range(const config::Range& range, const expr::Scope& scope)
    : from_(evaluate_wide(range.from, scope)),
      by_(evaluate_wide(range.by, scope)),
      multiplies_(range.multiplies),
      starts_whole_(is_whole(range.from, scope)),
      stays_whole_(starts_whole_ && is_whole(range.by, scope)) {
  const long double to = evaluate_wide(range.to, scope);
  const long double steps = multiplies_ ? std::log(to / from_) / std::log(by_) : (to - from_) / by_;
  if (range.may_be_empty && steps < 0 &&
      (std::isfinite(steps) || (multiplies_ && to == 0 && by_ > 1)))
    return;
  if (!std::isfinite(steps) || steps < 0 || (multiplies_ && by_ <= 0)) {
    throw InputError(range.by.at, "this range never ends: {} {} does not lead from {} to {}; {}",
                     multiplies_ ? "times" : "step", static_cast<double>(by_),
                     static_cast<double>(from_), static_cast<double>(to),
                     advice_for_endless(range, from_, to, by_));
  }
  // The epsilon keeps an end that rounding just misses, as 0.1 + 0.2 misses 0.3.
  size_ = static_cast<std::size_t>(std::min(steps + 1e-9L, 1e12L)) + 1;
  if (stays_whole_ && (exact(size_ - 1) - to) * (to - from_) > 0) --size_;
}

long double Range::exact(std::size_t k) const {
  if (!multiplies_) return from_ + by_ * k;
  long double value = from_;
  for (long double factor = by_; k > 0; k /= 2, factor *= factor) {
    if (k % 2 == 1) value *= factor;
  }
  return value;
}

std::size_t Range::nearest_to(double value) const {
  const long double k =
      std::round(multiplies_ ? std::log(value / from_) / std::log(by_) : (value - from_) / by_);
  return k > 0 && k < size_ ? static_cast<std::size_t>(k) : 0;
}

Value Range::operator[](std::size_t k) const {
  long double value = exact(k);
  if (!stays_whole_ && k > 0 && value != 0) {
    // Rounding to 15 significant digits makes three steps of 0.1 give 0.3.
    const long double largest = std::max(std::fabs(value), multiplies_ ? 0 : std::fabs(from_));
    const long double scale = std::pow(10.0L, 14 - std::floor(std::log10(largest)));
    value = std::round(value * scale) / scale + 0;
  }
  const bool fits = value >= -0x1p63L && value < 0x1p63L && value == std::floor(value);
  if (fits && (stays_whole_ || (starts_whole_ && multiplies_)))
    return static_cast<std::int64_t>(value);
  return static_cast<double>(value);
}

}  // namespace gpuexp::plan
