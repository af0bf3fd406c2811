#pragma once

#include <optional>
#include <string>

#include "measure/arrays.h"
#include "measure/check/evidence.h"

namespace gpuexp::measure {

// How a buffer stands to its answer.
struct Difference {
  std::optional<std::string> wrong;  // how it breaks the rule, if it does
  double max_error = 0;              // among the finite elements
  double mean_error = 0;
  bool needs_atol = false;
  std::optional<NeededTolerance>
      needed_tolerance;  // if it is wrong, but a tolerance could mend that
};

// What a buffer should hold after a run.
class Answer {
 public:
  // `source` is who says so, as it reads after "differs from". The view must outlast the answer.
  Answer(backend::Device& device, const expr::View& view, std::string source)
      : device_(&device), view_(view), source_(std::move(source)) {}
  Answer(backend::Device& device, Array array, std::string source)
      : device_(&device),
        owned_(std::move(array)),
        view_(owned_->view),
        source_(std::move(source)) {}

  // A `sorted` rule sorts the buffer.
  Difference difference(const std::string& name, const expr::View& actual, const Rule& rule);

  const expr::View& view() const { return view_; }
  double absolute_tolerance(const Rule& rule);

 private:
  Difference difference_in_total(const std::string& name, const expr::View& actual,
                                 const Rule& rule);
  double magnitude();

  backend::Device* device_;
  std::optional<Array> owned_;
  expr::View view_;
  std::string source_;
  std::optional<Array> sorted_;
  std::optional<double> magnitude_;
};

}  // namespace gpuexp::measure
