// One combination of an experiment's parameters, with every expression evaluated.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core_types/experiment_types.h"
#include "task/data.h"

namespace gpuexp::plan {

struct Argument {
  struct Null {};
  struct Pointer {
    std::size_t buffer = 0;
    std::int64_t offset = 0;  // in elements, from 0 to the buffer's size
    std::optional<Handle> handle;
  };
  using Fields = std::vector<Argument>;  // a struct or vector

  std::variant<Null, std::int64_t, double, Pointer, Fields> value;
  std::optional<ElementType> type;  // set if the file gives a type, as in `{int: rows}`
  bool is_vector = false;           // as in `{float2: [2, 3]}`
  bool is_table = false;            // as in `{pointers: [a, b]}`
  bool holds_values = false;        // it is a table, as in `{pointer_to: [a, {int: n}]}`
  std::string text;
  Position at;

  // Returns the text of a list's fields as the file writes it.
  std::string around(const std::string& list) const {
    return !is_table ? list : (holds_values ? "{pointer_to: " : "{pointers: ") + list + '}';
  }
  bool is_address() const {
    return std::holds_alternative<Pointer>(value) || std::holds_alternative<Null>(value);
  }
};

struct Call {
  CallKind kind = CallKind::kernel;
  Source source;
  std::string function;  // a C++ name, with its template arguments evaluated
  Launch launch;         // used only for a kernel
  std::vector<Argument> args;
  Position at;                      // the position of the function's name
  Position args_at;                 // the position of `args`; equal to `at` if there is none
  std::set<std::string> set_up_by;  // the host functions of the same file that `setup` calls
  std::optional<Python> python;     // if set, `function` is the expression
};

struct Variant {
  std::string name;    // "tiled.tile=16"
  std::string family;  // "tiled"; the same as `name` outside a family
  Params params;       // the variant's own parameters
  std::vector<Call> calls;
  std::vector<Rule> rules;  // one for each buffer
  Cache cache = Cache::cold;
  Work work;
  std::string skipped;   // why the variant cannot run on this device, or ""
  std::string baseline;  // under `--against`, the name of this variant at the other revision
  bool is_timed = true;  // false if the variant only supplies the answer for checks
  Role role = Role::declared;
  std::string origin;  // for a derived variant, the name of the variant that it was made from
  OwnBuffers buffers;
  std::vector<Call> reference;          // its own
  std::vector<Call> tests;              // one for each rule that is a test, in their order
  std::string checks_skipped;           // why those two cannot run on this device, or ""
  std::vector<Show> work_from_buffers;  // the parts of `work` that depend on the inputs
  std::string remark;                   // on a recorded launch, whose program has changed
  bool may_be_stale = false;            // the program may no longer launch it so

  // Returns its calls, its reference and each test, leaving out those that will not run.
  std::vector<std::span<const Call>> all_steps() const;
};

struct Point {
  std::string experiment;
  fs::path directory;  // the experiment file's folder
  Params params;
  std::vector<Buffer> buffers;
  std::vector<Symbol> symbols;
  std::vector<Call> setup;
  std::vector<Call> reference;  // if empty, the baseline gives the answer
  OwnBuffers reference_buffers;
  std::string reference_skipped;  // why the reference cannot run on this device, or ""
  std::vector<Variant> variants;
  std::string baseline;  // a variant's name; `where` may have left it out of this point
  std::vector<Show> shows;
  bool has_one_variant_of_many = false;  // so a symbol may be in none of its sources
  std::vector<Claim> claims;             // only the claims that cover this point
  Sampling sampling;
  bool is_screened = false;  // a large family is represented by its first member
  bool is_screening_batch = false;
  std::vector<Point> checks;  // the untimed points from `check_at`
};

// Returns the device memory that the point needs, including copies for restoring and checking.
std::int64_t memory_needed_bytes(const Point& point);

// Returns text such as "in, out + 16, [2, 3]".
std::string describe(std::span<const Argument> arguments, std::span<const Buffer> buffers);

}  // namespace gpuexp::plan
