// Evaluates an experiment's settings at one point. The methods throw InputError.
#pragma once

#include <filesystem>
#include <ranges>

#include "plan/planned_experiment.h"
#include "task/data.h"

namespace gpuexp::plan {

// Thrown for values that break one of CUDA's rules. In a family, it only skips the member.
struct CudaRuleError : InputError {
  using InputError::InputError;
};

struct Context {
  const PlannedExperiment& planned;
  expr::Scope scope;
  // The settings from the experiment's down to the step's. A later layer overrides an earlier.
  std::vector<const config::Settings*> layers;
  bool at_check = false;       // set at a `check_at` point, where answers from files do not apply
  double loop_iterations = 0;  // the `for` iterations so far in the steps being resolved
  OwnBuffers buffers;

  // Returns the innermost layer's value for a setting, or null.
  template <typename T>
  const T* setting(std::optional<T> config::Settings::* member) const {
    for (const config::Settings* layer : std::views::reverse(layers)) {
      if (const auto& value = layer->*member) return &*value;
    }
    return nullptr;
  }

  // Whether the expression uses a parameter that only other variants have.
  bool lacks_param_of(const config::Expression& expression) const;

  config::Text word(const config::Expression& expression) const;
  std::filesystem::path file(const config::Path& path) const;

  // `what` names the value in an error message, such as "a size".
  std::int64_t whole(const config::Expression& expression, std::string_view what, std::int64_t min,
                     std::int64_t max = INT64_MAX) const;
  // Evaluates extents that must each be at least 1, and whose product must fit in 64 bits.
  Shape extents(const std::vector<config::Expression>& given, std::string_view what) const;
  double real(const config::Expression& expression, std::string_view what, double min) const;
  double seconds(const config::Expression& expression, std::string_view what) const;
  bool holds(const config::Expression& condition) const;
};

}  // namespace gpuexp::plan
