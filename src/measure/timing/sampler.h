#pragma once

#include "measure/runner.h"
#include "results/results.h"

namespace gpuexp::measure {

// Warms the field up, then times it in rounds until the point is settled, its budget is spent or
// its repetitions are done. Each round runs every variant once, in a fresh order, so that drift and
// neighbours hit all alike. Fills in the record's samples, clocks and error rate.
//
// Runs are queued in batches. If `singly`, each is waited for and checked for stray writes instead,
// which is slower but shows who is at fault.
void sample(Runner& runner, ActiveVariants& field, bool singly, results::Point& record);

}  // namespace gpuexp::measure
