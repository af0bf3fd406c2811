// Runs a rule that is a test, for an output with several right answers.
#pragma once

#include "measure/check/evidence.h"
#include "measure/runner.h"

namespace gpuexp::measure {

// Whether the test passes if the buffer has those contents in place of the runnable's.
bool passes_with(const expr::View& contents, Runner& runner, const Runnable& runnable,
                 std::size_t buffer, Runnable& test);

// Tests what the runnable has left in the workspace, and leaves that as it is. With decoys, the
// test also gets contents of that buffer which are known to be wrong. Throws Unsupported if the
// test gives neither true nor false.
Comparison run_test(Runner& runner, const Runnable& runnable, std::size_t buffer, Runnable& test,
                    bool with_decoys);

}  // namespace gpuexp::measure
