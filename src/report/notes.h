// What a reader must know before trusting a row, in any format.
#pragma once

#include <string>
#include <vector>

#include "results/judge.h"

namespace gpuexp::report {

// For each row: why it failed (which may take several lines), that it is unchecked, `removed` or
// `identical` to another, that its work differs from its baseline's, and every doubt on its time.
std::vector<std::vector<std::string>> notes(const results::Point& point,
                                            const results::Judgement& judgement);

// Whether both have kernels, and those have the same machine code.
bool same_code(const results::Row& a, const results::Row& b);

}  // namespace gpuexp::report
