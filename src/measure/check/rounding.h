// Lets the source of an answer say how much error rounding explains, by giving its answer once
// more for inputs that differ only by rounding. docs/checking.md has the method.
#pragma once

#include "measure/check/answers.h"
#include "measure/runner.h"

namespace gpuexp::measure {

// Whether the variant reads any buffer in a type of its own.
bool has_converted_inputs(Runner& runner, const Runnable& variant);

// Returns the answer for such inputs, or null, and leaves the workspace as the variant's run left
// it. `compute` works the answer out from the live buffers, or throws Unsupported or BadElement.
Answer* answer_for(OtherInputs inputs, Runner& runner, const Runnable& variant, Answer& answer,
                   const std::function<Array()>& compute);

// Whether rounding explains each error that is beyond the rule's tolerance.
bool is_within_rounding(backend::Device& device, const expr::View& actual, Answer& answer,
                        const expr::View& nudged, const Rule& rule);

}  // namespace gpuexp::measure
