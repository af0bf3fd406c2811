// What the measuring tells its supervisor, so that a crash or a hang can be laid at the right door.
#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#include "values/terms.h"

namespace gpuexp::measure {

// Whose code is running: a variant's index, or one of these.
using Actor = int;
inline constexpr Actor nobody = -1;
inline constexpr Actor setup_steps = -2;
inline constexpr Actor reference_steps = -3;
inline constexpr Actor several_variants = -4;

struct Activity {
  Actor actor = nobody;
  double limit_s = 0;      // after which it counts as hung; 0 for no limit
  bool capturing = false;  // a host function is being captured
};
using Watch = std::function<void(const Activity&)>;

struct Failure {
  Status status = Status::crashed;
  std::string reason;
};

// Code wrote outside a buffer. It may have hit anything, such as the copies that others are checked
// against, so this ends the worker as a crash does; but its row is `wrong`.
class StrayWrite : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What earlier attempts at a point ran into. Those actors are left out of the next; and after a
// failure of `several_variants`, variants run one at a time, so that the culprit shows.
using Failures = std::map<Actor, Failure>;

}  // namespace gpuexp::measure
