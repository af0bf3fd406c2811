#pragma once

#include "config/experiment.h"
#include "expr/scope.h"

namespace gpuexp::plan {

// Returns a range's size and its k-th value without listing the values.
class Range {
 public:
  // Throws InputError for a range that never ends.
  Range(const config::Range& range, const expr::Scope& scope);

  std::size_t size() const { return size_; }  // saturates far past any plan's limit
  Value operator[](std::size_t k) const;
  std::size_t nearest_to(double value) const;

 private:
  long double exact(std::size_t k) const;

  // A long double holds every 64-bit integer and every double.
  long double from_;
  long double by_;
  bool multiplies_;
  bool starts_whole_;
  bool stays_whole_;
  std::size_t size_ = 0;
};

}  // namespace gpuexp::plan
