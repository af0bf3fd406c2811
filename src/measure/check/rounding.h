// Lets the source of an answer say how much error rounding explains, by giving its answer once
// more, for inputs that are each moved by one step of their type.
#pragma once

#include "measure/runner.h"

namespace gpuexp::measure {

class NudgedAnswer {
 public:
  // `compute` works on the workspace as it stands, and returns the answer. It may throw Unsupported
  // or BadElement, and there is then no nudged answer.
  using Compute = std::function<Array()>;

  // Returns the answer for steps of the variant's own types, or null. The workspace is left as the
  // variant's run left it.
  const expr::View* get(Runner& runner, const Runnable& variant, const Compute& compute);

 private:
  std::optional<std::vector<double>> epsilons_;  // those of `answer_`, for each declared buffer
  std::optional<Array> answer_;
};

}  // namespace gpuexp::measure
