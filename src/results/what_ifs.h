// Derives what a what-if gains from its samples, its variant's and its control's.
#pragma once

#include "results/judge.h"

namespace gpuexp::results {

// A smaller difference than this is no gain, whatever the point's margin.
inline constexpr double min_what_if_margin = 0.03;

struct Gain {
  std::optional<stats::Contrast> contrast;  // against the variant; nullopt if it cannot be told
  std::string doubt;                        // why it cannot be told, or why it may be larger

  bool exists() const { return contrast && contrast->verdict == stats::Verdict::faster; }
};

Gain gain_of(const WhatIf& what_if, double margin, const Timer& timer);

}  // namespace gpuexp::results
