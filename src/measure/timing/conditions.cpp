#include "measure/timing/conditions.h"

#include <algorithm>

#include "support/text.h"

namespace gpuexp::measure {
namespace {

constexpr double over_a_time_slice_s = 3e-3;

// After the power limit, an H100's clock is back to 98.8% in 0.1 s, and takes 0.4 s for the rest.
constexpr double rested_share = 0.985;
constexpr double throttled_share = 0.98;
constexpr double longest_rest_s = 0.5;

}  // namespace

void Conditions::watch(double seconds) {
  state_ = device_.watch(seconds);
  if (state_) device_.rested_clock_mhz = std::max(device_.rested_clock_mhz, state_->clock_mhz);
}

void Conditions::look(bool for_sharing) { watch(for_sharing ? over_a_time_slice_s : 0); }

// A clock that stays low has another cause, such as heat, and is the rested clock from then on.
void Conditions::rest(double seconds) {
  watch(seconds);
  for (double waited_s = 0; state_ && state_->clock_mhz < rested_share * device_.rested_clock_mhz;
       waited_s += over_a_time_slice_s) {
    watch(over_a_time_slice_s);
    if (waited_s > longest_rest_s || is_shared()) device_.rested_clock_mhz = state_->clock_mhz;
  }
}

std::optional<double> Conditions::clock_mhz() const {
  return state_ ? std::optional(std::round(state_->clock_mhz)) : std::nullopt;
}

bool Conditions::is_throttled() const {
  return state_ && state_->clock_mhz < throttled_share * device_.rested_clock_mhz;
}

bool Conditions::is_shared() const { return state_ && state_->stolen_share > 0.05; }

std::string Conditions::name_other_processes() const {
  constexpr std::size_t max_named = 4;
  std::vector<std::string> names = device_.other_processes();
  if (names.size() > max_named) return std::to_string(names.size()) + " other processes";
  return names.empty() ? "another process" : join(names, " and ");
}

}  // namespace gpuexp::measure
