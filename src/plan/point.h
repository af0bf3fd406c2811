// One combination of an experiment's parameters, with everything worked out.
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
  std::optional<ElementType> type;  // where the file gives one, as in `{int: rows}`
  bool is_vector = false;           // as in `{float2: [2, 3]}`
  bool is_table = false;            // as in `{pointers: [a, b]}`
  std::string text;
  Position at;

  bool is_address() const {
    return std::holds_alternative<Pointer>(value) || std::holds_alternative<Null>(value);
  }
};

struct Call {
  CallKind kind = CallKind::kernel;
  Source source;
  std::string function;  // a C++ name, with its template arguments worked out
  Launch launch;         // of a kernel
  std::vector<Argument> args;
  Position at;                      // of the function's name
  Position args_at;                 // of the list of arguments, or as `at` where there is none
  std::set<std::string> set_up_by;  // of a host function: those of its file that `setup` calls
  std::optional<Python> python;  // `function` is then the expression; the source may have no file
};

struct Variant {
  std::string name;    // "tiled.tile=16"
  std::string family;  // "tiled"; the same as `name` outside a family
  Params params;       // its own
  std::vector<Call> calls;
  std::vector<Rule> rules;  // one for each buffer
  Cache cache = Cache::cold;
  Work work;
  std::string skipped;   // why it cannot run on this device, if so
  std::string baseline;  // under `--against`, the name of this variant at the other revision
  bool is_timed = true;  // false for a variant that is there only to be compared with
  Role role = Role::declared;
  std::string origin;  // the name of the variant that a derived one was made from
};

struct Point {
  std::string experiment;
  fs::path directory;  // of the experiment's file
  Params params;
  std::vector<Buffer> buffers;
  std::vector<Symbol> symbols;
  std::vector<Call> setup;
  std::vector<Call> reference;    // empty: the baseline gives the answer
  std::string reference_skipped;  // why it cannot run on this device, if so
  std::vector<Variant> variants;
  std::string baseline;  // a variant's name; `where` may have left it out of this point
  std::vector<Show> shows;
  std::vector<Claim> claims;  // those that cover this point
  Sampling sampling;
  bool is_screened = false;  // it has a large family, which stands here as its first member
  bool is_screening_batch = false;
  std::vector<Point> checks;  // as Task has them
};

// The device memory that measuring the point takes, with the copies for restoring and checking.
std::int64_t memory_needed_bytes(const Point& point);

// "in, out + 16, [2, 3]".
std::string describe(std::span<const Argument> arguments, std::span<const Buffer> buffers);

}  // namespace gpuexp::plan
