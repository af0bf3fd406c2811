#include "measure/check/answers.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <limits>

namespace gpuexp::measure {
namespace {

// A bitonic network in which every comparison points the same way, so any size works.
void sort(backend::Device& device, const expr::View& view) {
  for (std::int64_t run = 1; run < view.size; run *= 2) {
    device.enqueue(backend::OrderPairs{view, 2 * run - 1});
    for (std::int64_t step = run / 2; step > 0; step /= 2)
      device.enqueue(backend::OrderPairs{view, step});
  }
}

// The median magnitude of the finite, non-zero elements, to within 1%. It bisects over the bits of
// a double, which are in the order of the values, so it needs no copy of the data.
double typical_magnitude(backend::Device& device, const expr::View& view) {
  const backend::Tally all =
      device.tally(backend::FindSmall{view, std::numeric_limits<double>::max()});
  if (all.count == 0) return 0;
  auto low = std::bit_cast<std::uint64_t>(all.min);
  auto high = std::bit_cast<std::uint64_t>(all.max);
  while (high - low > 1ULL << 45) {
    const std::uint64_t middle = low + (high - low) / 2;
    const std::int64_t below =
        device.tally(backend::FindSmall{view, std::bit_cast<double>(middle)}).count;
    (2 * below >= all.count ? high : low) = middle;
  }
  return std::bit_cast<double>(high);
}

// Reordered sums and tensor cores' TF32 stay within these errors, relative to the answer's size.
// Of many elements the worst is far beyond the typical error, so a few elements get less room.
bool may_be_rounding(ElementType type, std::int64_t elements, double relative_error) {
  if (elements < 16) relative_error *= 10;
  return relative_error <= (type == ElementType::float64   ? 1e-6
                            : type == ElementType::float32 ? 5e-3
                                                           : 5 * default_rtol(type));
}

// Returns the sum modulo 2^64. Each pass adds 16 bits of every element, which doubles do exactly.
std::uint64_t exact_sum(backend::Device& device, const expr::View& view) {
  std::uint64_t sum = 0;
  for (int shift = 0; shift < 64; shift += 16)
    sum += static_cast<std::uint64_t>(device.tally(backend::SumBits{view, shift}).sum) << shift;
  return sum;
}

std::string element_text(backend::Device& device, const expr::View& view, std::int64_t i) {
  if (view.type == ElementType::uint64) {
    return std::to_string(static_cast<std::uint64_t>(
        read_element(device, {view.data, ElementType::int64, view.size}, i).whole));
  }
  const expr::Number number = read_element(device, view, i);
  if (!number.is_real) return std::to_string(number.whole);
  if (std::isnan(number.real)) return "NaN";
  return view.type == ElementType::float64 ? fmt::format("{}", number.real)
                                           : fmt::format("{}", static_cast<float>(number.real));
}

}  // namespace

double Answer::magnitude() {
  if (!magnitude_) magnitude_ = typical_magnitude(*device_, view_);
  return *magnitude_;
}

double Answer::absolute_tolerance(const Rule& rule) {
  return rule.atol || rule.rtol == 0 ? rule.atol.value_or(0) : rule.rtol * magnitude();
}

bool Answer::accepts(const expr::View& actual, const Rule& rule) {
  const backend::Tolerance tolerance{rule.rtol, absolute_tolerance(rule), rule.nan_ok};
  return device_->tally(backend::FindWrong{actual, view_, tolerance}).count == 0;
}

// Returns the answer to compare with element by element. For `as: sorted`, it sorts both.
const expr::View& Answer::in_order_of(const expr::View& actual, const Rule& rule) {
  if (rule.as != Rule::As::sorted) return view_;
  if (!sorted_) sort(*device_, sorted_.emplace(copy_of(*device_, view_)).view);
  sort(*device_, actual);
  return sorted_->view;
}

double Answer::relative_error(const expr::View& actual, const Rule& rule) {
  using Passes = std::array<backend::Pass, 2>;
  if (rule.as == Rule::As::sum) {
    const auto sums =
        device_->tally_each(Passes{backend::Summarise{actual}, backend::Summarise{view_}});
    return sums[0].sum == sums[1].sum ? 0 : std::fabs(sums[0].sum / sums[1].sum - 1);
  }
  const expr::View& expected = in_order_of(actual, rule);
  const auto squares = device_->tally_each(
      Passes{backend::Squares{actual, expected}, backend::Squares{{}, expected}});
  if (squares[0].count < squares[1].count) return INFINITY;  // a finite answer has overflowed
  return squares[0].sum == 0 ? 0 : std::sqrt(squares[0].sum / squares[1].sum);
}

Difference Answer::difference(const std::string& name, const expr::View& actual, const Rule& rule) {
  if (rule.as == Rule::As::sum) return difference_in_total(name, actual, rule);
  const bool in_order = rule.as == Rule::As::sorted;
  const expr::View& expected = in_order_of(actual, rule);
  const auto find_wrong = [&](double atol) {
    return backend::FindWrong{actual, expected, {rule.rtol, atol, rule.nan_ok}};
  };
  // Most right answers pass without the absolute tolerance, which takes many passes to find.
  const auto found = device_->tally_each(
      std::array<backend::Pass, 2>{find_wrong(0), backend::Distance{actual, expected}});
  const backend::Tally& error = found[1];
  Difference difference{.max_error = std::max(error.max, 0.0),
                        .mean_error = error.count > 0 ? error.sum / error.count : 0,
                        .needs_atol = found[0].count > 0};
  if (!difference.needs_atol) return difference;
  const backend::Tally wrong = device_->tally(find_wrong(absolute_tolerance(rule)));
  if (wrong.count == 0) return difference;
  difference.wrong = fmt::format(
      "{0}[{1}]{2} is {3}, but {4} gives {5}; {6} of {7} elements differ", name, wrong.first,
      in_order ? ", once sorted," : "", element_text(*device_, actual, wrong.first), source_,
      element_text(*device_, expected, wrong.first), wrong.count, actual.size);
  difference.wrong_elements = wrong.count;
  if (!is_floating(actual.type) || device_->tally(find_wrong(HUGE_VAL)).count > 0)
    return difference;
  const double relative =
      device_->tally(backend::Distance{.a = actual, .b = expected, .relative_to = magnitude()}).max;
  // In an answer far from zero, an error that is small beside the elements may yet be all that
  // tells them apart.
  const backend::Tally values = device_->tally(backend::Summarise{expected});
  const double spread = values.max - values.min;
  const bool hides_spread = spread > 0 && difference.max_error > spread / 4;
  difference.needed_tolerance = {
      rule.atol ? std::nullopt : std::optional(relative), difference.max_error,
      !hides_spread && may_be_rounding(actual.type, actual.size, relative), actual.type};
  return difference;
}

Difference Answer::difference_in_total(const std::string& name, const expr::View& actual,
                                       const Rule& rule) {
  const auto describe = [&](auto total, auto expected) {
    return fmt::format("the sum of {} is {}, but {} gives {}", name, total, source_, expected);
  };
  if (is_summed_exactly(actual.type, rule)) {
    const std::uint64_t total = exact_sum(*device_, actual);
    const std::uint64_t expected = exact_sum(*device_, view_);
    if (total == expected) return {};
    return {actual.type == ElementType::uint64
                ? describe(total, expected)
                : describe(static_cast<std::int64_t>(total), static_cast<std::int64_t>(expected)),
            std::fabs(static_cast<double>(static_cast<std::int64_t>(total - expected)))};
  }
  const double total = device_->tally(backend::Summarise{actual}).sum;
  const double expected = device_->tally(backend::Summarise{view_}).sum;
  const auto is_within = [&](double atol) {
    return backend::Tolerance{rule.rtol, atol, rule.nan_ok}.accepts(total, expected);
  };
  const bool is_finite = std::isfinite(total - expected);
  Difference difference{.max_error = is_finite ? std::fabs(total - expected) : 0};
  if (is_within(0) || is_within(absolute_tolerance(rule))) return difference;
  difference.wrong = describe(total, expected);
  if (is_floating(actual.type) && is_finite)
    difference.needed_tolerance = {
        std::nullopt, difference.max_error,
        may_be_rounding(actual.type, 1, difference.max_error / std::fabs(expected)), actual.type};
  return difference;
}

}  // namespace gpuexp::measure
