#include "expr/program.h"

#include <array>

#include "support/ranges.h"

namespace gpuexp::expr {

bool uses(const Program& program, Op operation) {
  return contains(program.code, static_cast<int>(operation), &Instruction::operation);
}

std::string describe(Fault fault) {
  constexpr std::array phrases{"has no fault",
                               "overflows",
                               "divides by zero",
                               "gives a fraction where a whole number is needed",
                               "gives a value that does not fit the type",
                               "reads outside a buffer",
                               "has no real value"};
  return phrases.at(static_cast<int>(fault));  // the phrases are in the order of Fault
}

std::string advice_for(Fault fault) {
  switch (fault) {
    case Fault::overflow:
      return "; integers reach 2^63 - 1, and real numbers such as 2.0 reach 1e308, so use smaller "
             "numbers";
    case Fault::fraction:
      return "; round it with floor() or ceil()";
    case Fault::does_not_fit:
      return "; use a wider type, or a smaller value";
    case Fault::index_out_of_range:
      return "; keep the index from 0 to the buffer's size - 1, with `%`, min() or `?:`";
    default:
      return "; leave that case out with `where` or `?:`, as in `where: k > 0` or \"k > 0 ? n / k "
             ": 0\"";
  }
}

std::string advice_for(Fault fault, const Program& program) {
  if ((fault == Fault::division_by_zero || fault == Fault::undefined) && uses(program, Op::index))
    return "; i starts at 0, so shift it, or leave that element out, as in \"i > 0 ? 1.0 / i : 0\"";
  return fault == Fault::fraction && is_random(program)
             ? "; scale it and round it, as in floor(100 * rand())"
             : advice_for(fault);
}

}  // namespace gpuexp::expr
