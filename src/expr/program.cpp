#include "expr/program.h"

#include <algorithm>

namespace gpuexp::expr {

bool uses(const Program& program, Op operation) {
  return std::ranges::count(program.code, static_cast<int>(operation), &Instruction::operation) > 0;
}

std::string describe(Fault fault) {
  switch (fault) {
    case Fault::none:
      return "has no fault";
    case Fault::overflow:
      return "overflows";
    case Fault::division_by_zero:
      return "divides by zero";
    case Fault::fraction:
      return "gives a fraction where a whole number is needed";
    case Fault::does_not_fit:
      return "gives a value that does not fit the type";
    case Fault::index_out_of_range:
      return "reads outside a buffer";
    default:
      return "has no real value";
  }
}

std::string advice_for(Fault fault) {
  switch (fault) {
    case Fault::overflow:
      return "; integers have 64 bits";
    case Fault::fraction:
      return "; round it with floor() or ceil()";
    case Fault::does_not_fit:
      return "; use a wider type, or a smaller value";
    default:
      return "; leave that case out with `where` or `?:`";
  }
}

}  // namespace gpuexp::expr
