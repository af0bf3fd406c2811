#include "report/numbers.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace gpuexp::report {
namespace {

// The smallest value that rounds up to 1 at three significant digits.
constexpr double rounds_to_one = 0.9995;

}  // namespace

std::string format_number(double value) {
  if (!std::isfinite(value)) return "-";
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (size < 1e-4 || size >= 1e9) return fmt::format("{:.2e}", value);
  const int decimals = 2 - static_cast<int>(std::floor(std::log10(size / rounds_to_one)));
  return fmt::format("{:.{}f}", value, std::max(decimals, 0));
}

std::string format_count(double value) {
  if (std::abs(value) < 1e4 || !std::isfinite(value)) {
    return value == std::trunc(value) ? fmt::format("{:.0f}", value) : format_number(value);
  }
  constexpr std::array prefixes{"k", "M", "G", "T", "P"};
  std::size_t prefix = 0;
  for (value /= 1000; std::abs(value) >= 1000 * rounds_to_one && prefix + 1 < prefixes.size();
       ++prefix) {
    value /= 1000;
  }
  return fmt::format("{} {}", format_number(value), prefixes.at(prefix));
}

std::string format_time(double ns) {
  if (ns < 1e3) return fmt::format("{:.2f} µs", std::fmax(ns, 0) / 1e3);
  if (ns < 1e6 * rounds_to_one) return format_number(ns / 1e3) + " µs";
  if (ns < 1e9 * rounds_to_one) return format_number(ns / 1e6) + " ms";
  return format_number(ns / 1e9) + " s";
}

std::string format_energy(double joules) {
  if (joules < 1e-3 * rounds_to_one) return format_number(1e6 * joules) + " µJ";
  return joules < rounds_to_one ? format_number(1e3 * joules) + " mJ"
                                : format_number(joules) + " J";
}

std::string format_error(double share) {
  return share == 0 || !std::isfinite(share) ? format_number(share) : fmt::format("{:.1e}", share);
}

std::string format_percent(double share) {
  if (!std::isfinite(share)) return "-";
  const double tenths = std::round(share * 1000);
  const bool whole = std::abs(tenths) >= 100 || (tenths != 0 && std::fmod(tenths, 10) == 0);
  return fmt::format("{:.{}f}%", tenths / 10, whole ? 0 : 1);
}

}  // namespace gpuexp::report
