// One combination of an experiment's parameters, with everything worked out.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "expr/program.h"
#include "support/error.h"
#include "values/element_type.h"
#include "values/terms.h"

namespace gpuexp::plan {

// A file, and how to compile it. Paths are absolute.
struct Source {
  std::filesystem::path file;
  std::vector<std::pair<std::string, std::string>> defines;  // values as C++ text
  std::vector<std::filesystem::path> include_directories;
  std::vector<std::string> flags;  // the rest: one word each, and free of shell characters
  auto operator<=>(const Source&) const = default;
};

struct Argument {
  struct Null {};
  struct Pointer {
    std::size_t buffer = 0;
    std::int64_t offset = 0;  // in elements, from 0 to the buffer's size
  };
  using Fields = std::vector<Argument>;  // a struct or vector

  std::variant<Null, std::int64_t, double, Pointer, Fields> value;
  std::optional<ElementType> type;  // where the file gives one, as in `{int: rows}`
  std::string text;
  Position at;
};

enum class CallKind { kernel, host, cpu };

struct Call {
  CallKind kind = CallKind::kernel;
  Source source;
  std::string function;  // a C++ name, with its template arguments worked out
  Launch launch;         // of a kernel
  std::vector<Argument> args;
  Position at;       // of the function's name
  Position args_at;  // of the list of arguments, or as `at` where there is none
};

bool has_host_function(std::span<const Call> steps);

// Elements in the buffer's own type, from `offset_bytes` to the end of the file.
struct DataFile {
  std::filesystem::path path;
  std::int64_t offset_bytes = 0;
  std::optional<ElementType> type;  // where the file records one
  Position at;
};

// A Program's `name[index]` reads the point's buffers, as they were at the start.
using Contents = std::variant<expr::Program, DataFile>;

struct Buffer {
  std::string name;
  ElementType type = ElementType::float32;
  std::int64_t size = 0;
  std::optional<Contents> init;  // may read earlier buffers that have one
};

// A `__constant__` or `__device__` variable. Its type and size come from the compiler.
struct Symbol {
  std::string name;
  Contents init;
  Position at;
};

struct Rule {
  enum class As { elements, sum, sorted, skip };
  As as = As::elements;
  double rtol = 0;             // the type's default is filled in
  std::optional<double> atol;  // if not given, rtol times the answer's typical magnitude
  bool nan_ok = false;
  std::optional<Contents> answer;  // in place of the reference's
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
  std::string baseline;  // where it has one of its own: itself at another revision
  bool from_revision = false;
};

// A column worked out from what a variant left in the buffers.
struct Show {
  struct Aggregate {
    enum class Of { min, max, sum } of = Of::sum;
    std::size_t buffer = 0;
  };
  std::string name;
  std::vector<Aggregate> aggregates;
  expr::Program program;  // reads aggregate k as element k of buffer 0, which holds doubles
};

struct Sampling {
  int warmup = 3;
  std::optional<int> repetitions;  // none: until settled
  double budget_s = 2;
  double timeout_s = 10;
  double margin = 0.01;
  std::uint64_t seed = 1;
};

struct Point {
  std::string experiment;
  Params params;
  std::vector<Buffer> buffers;
  std::vector<Symbol> symbols;
  std::vector<Call> setup;
  std::vector<Call> reference;  // empty: the baseline gives the answer
  std::vector<Variant> variants;
  std::string baseline;  // a variant's name; `where` may have left it out of this point
  std::vector<Show> shows;
  std::vector<Claim> claims;  // those that cover this point
  Sampling sampling;
};

// The device memory that measuring the point takes, with the copies for restoring and checking.
std::int64_t memory_needed_bytes(const Point& point);

// All that decides what measuring the point gives, as text to hash: every field above but for
// positions and paths, since files count by their contents.
std::string fingerprint(const Point& point);

}  // namespace gpuexp::plan
