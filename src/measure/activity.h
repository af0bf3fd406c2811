// What a worker tells its supervisor, so that a crash or a hang is blamed on the right code.
#pragma once

#include <functional>
#include <stdexcept>

namespace gpuexp::measure {

// Whose code is running.
struct Owner {
  enum class Kind { nobody, setup, reference, several_variants, variant, own_checks };
  Kind kind = Kind::nobody;
  std::size_t variant = 0;  // an index among the task's variants, for the last two kinds

  bool is_variant() const { return kind == Kind::variant; }
  bool operator==(const Owner&) const = default;
};
inline constexpr Owner nobody{Owner::Kind::nobody};
inline constexpr Owner setup_steps{Owner::Kind::setup};
inline constexpr Owner reference_steps{Owner::Kind::reference};
inline constexpr Owner several_variants{Owner::Kind::several_variants};
constexpr Owner variant_at(std::size_t index) { return {Owner::Kind::variant, index}; }
// A variant's own reference, and the tests among its rules.
constexpr Owner own_checks_of(std::size_t index) { return {Owner::Kind::own_checks, index}; }

struct Activity {
  Owner owner = nobody;
  double limit_s = 0;        // the code counts as hung after this time; 0 means no limit
  bool capturing = false;    // a host function is being captured into a graph
  std::size_t check_at = 0;  // the entry of `check_at`, counted from 1; 0 is the point itself
};
using Announce = std::function<void(const Activity&)>;

// Code wrote outside a buffer. The write may have hit anything, such as the answers that other
// variants are checked against, so it ends the worker as a crash does. The row is `wrong`.
class OutOfBoundsWrite : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A timed run wrote an unchecked buffer that the checked run left alone, so later samples did not
// start from the same state. Nobody is at fault, but the point must be measured again.
class ScratchWrite : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpuexp::measure
