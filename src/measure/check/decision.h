// The one place where a variant gets its status. It needs no device.
#pragma once

#include "measure/check/evidence.h"

namespace gpuexp::measure {

// The members mean what those of results::Row do.
struct Decision {
  Status status = Status::ok;
  std::string reason;
  bool checked = false;
  bool needs_check = false;
  bool own_check_failed = false;
  bool lacks_answer = false;  // nothing confirms some buffer that the variant writes
  std::optional<Weakness> weakness;
  std::optional<double> max_error;
  std::vector<std::string> notes;
};

struct Decisions {
  std::vector<Decision> variants;  // as Task::variants
  bool reference_failed = false;
  bool reference_skipped = false;
};

// The evidence may be that of an unfinished trial.
Decisions decide(const Task& task, const Evidence& evidence);

}  // namespace gpuexp::measure
