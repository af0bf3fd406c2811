// Finds what a cure changes besides the cost that it is meant to take away.
#pragma once

#include <span>

#include "measure/inspect/counted_run.h"

namespace gpuexp::what_if {

// Compares the counts of a variant with those of the variant with the edits. Returns why their
// times would not show what the edits gain, or nullopt if they would.
std::optional<std::string> find_side_effect(const measure::CountedRun& before,
                                            const measure::CountedRun& after,
                                            std::span<const LineEdit> edits);

}  // namespace gpuexp::what_if
