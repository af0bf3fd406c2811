#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "measure/arrays.h"
#include "measure/check/evidence.h"

namespace gpuexp::measure {

// How a buffer differs from its answer.
struct Difference {
  std::optional<std::string> wrong;  // how it breaks the rule, if it does
  double max_error = 0;              // over the finite elements
  double mean_error = 0;
  std::int64_t wrong_elements = 0;
  bool needs_atol = false;
  const expr::View* nudged = nullptr;  // is set if the buffer passes only because of rounding
  std::optional<NeededTolerance> needed_tolerance;  // nullopt unless a looser rule would pass
};

// Whether `as: sum` adds in 64-bit integers, which a double cannot all tell apart.
inline bool is_summed_exactly(ElementType type, const Rule& rule) {
  return !is_floating(type) && rule.rtol == 0 && rule.atol.value_or(0) == 0;
}

// The inputs as a variant with types of its own gets them, perhaps with a change.
struct OtherInputs {
  bool are_nudged = false;             // each is moved by one step of its type
  std::optional<std::size_t> redrawn;  // this declared buffer has other random numbers

  auto operator<=>(const OtherInputs&) const = default;
};

// What a buffer should hold after a run.
class Answer {
 public:
  // `source` names where the answer comes from, for messages. The view must outlast the answer.
  Answer(backend::Device& device, const expr::View& view, std::string source)
      : device_(&device), view_(view), source_(std::move(source)) {}
  Answer(backend::Device& device, Array array, std::string source)
      : device_(&device),
        owned_(std::move(array)),
        view_(owned_->view),
        source_(std::move(source)) {}

  // A `sorted` rule sorts the buffer.
  Difference difference(const std::string& name, const expr::View& actual, const Rule& rule);

  // Whether every element is within the rule's tolerance.
  bool accepts(const expr::View& actual, const Rule& rule);

  // Returns the L2 norm of the error over that of the answer. A `sorted` rule sorts the buffer.
  double relative_error(const expr::View& actual, const Rule& rule);

  // What its source gives for other inputs, which were made for variants with these types.
  struct Others {
    std::vector<ElementType> types;
    std::map<OtherInputs, std::unique_ptr<Answer>> answers;  // null where it gave none
  } others;

  const std::string& source() const { return source_; }
  const expr::View& view() const { return view_; }
  double absolute_tolerance(const Rule& rule);

 private:
  Difference difference_in_total(const std::string& name, const expr::View& actual,
                                 const Rule& rule);
  double magnitude();
  const expr::View& in_order_of(const expr::View& actual, const Rule& rule);

  backend::Device* device_;
  std::optional<Array> owned_;
  expr::View view_;
  std::string source_;
  std::optional<Array> sorted_;
  std::optional<double> magnitude_;
};

// Returns what an answer's source gives for those inputs, or null if it gives nothing.
using AnswerFor = std::function<Answer*(OtherInputs)>;

}  // namespace gpuexp::measure
