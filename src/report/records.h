// The flat records that the formats for programs share: one for each variant at each point.
#pragma once

#include "report/columns.h"
#include "report/notes.h"

namespace gpuexp::report {

// Returns the columns that have a value. Their keys all differ.
std::vector<Column> columns_of_records(const results::Results& results);

// Visits every row, the screened ones too.
void for_each_record(const results::Results& results,
                     const std::function<void(const JudgedRow&, const Notes&)>& visit);

}  // namespace gpuexp::report
