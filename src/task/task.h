// A point joined to its compiled code: all that measuring it takes, as a plain value.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "results/results.h"
#include "task/data.h"
#include "task/sites.h"

namespace gpuexp {

// Where something is in a module. In a shared library, `symbol` is an exported function (see
// runtime/gpuexp/entries.h); without one, it is a variable at `offset` from the load address.
struct Location {
  std::string module;  // the file
  bool in_library = true;
  std::string symbol;
  std::int64_t offset = 0;
};

// A module's variable that a run could change.
struct Variable {
  Location location;
  std::string name;
  ElementType type = ElementType::uint8;  // known only if the experiment names it
  std::int64_t size_bytes = 0;
};

// Where an address belongs among a call's arguments.
struct PointerPatch {
  std::size_t argument = 0;  // after the last, the count goes on through the tables
  std::size_t at_byte = 0;
  std::size_t buffer = 0;
  std::int64_t offset_bytes = 0;       // into the buffer
  std::optional<ElementType> widened;  // a reference may take a copy in a wider floating type
  std::optional<Handle> handle;        // made from the address, and put in its place
};

// Bytes that a call is given the address of, such as a table of pointers.
struct Table {
  std::size_t argument = 0;  // this and the next: where that address belongs
  std::size_t at_byte = 0;
  std::string bytes;
};

struct Call {
  CallKind kind = CallKind::kernel;
  std::string function;    // as the experiment names it
  std::string built_from;  // a hash of the compiler, its options and all the files that it read
  Location location;
  Launch launch;                       // of a kernel
  std::vector<std::string> arguments;  // the bytes of each parameter
  std::vector<Table> tables;
  std::vector<PointerPatch> patches;
  std::int64_t code_bytes = 0;      // of a kernel
  std::vector<Variable> variables;  // of its module
  std::vector<std::string> unset;   // its constants that are zeros, and not among the symbols
  std::optional<Python> python;     // `function` is then the expression
};

// What is known of a module that holds a host function, or a kernel that runs beside one.
struct ModuleFacts {
  std::map<std::string, CodeFacts> kernels;  // by their symbols
  std::vector<std::string> undefined;        // what its host code calls, and no source defines
  bool has_main = false;
  bool calls_libraries = false;   // such as cuBLAS, which launch kernels of their own
  bool has_hidden_state = false;  // variables or settings, which no launch shows
  // Of an instrumented module, whatever it holds: its sites, and each source's
  // inspection::Settings.
  std::optional<Sites> sites;
  std::vector<Variable> probe_settings;
};

struct Failure {
  enum class Kind { other, process_ended, undefined_function, not_captured };
  Status status = Status::crashed;
  std::string reason;
  Kind kind = Kind::other;
};

// Calls that run one after another, or the reason why they cannot.
struct Steps {
  std::vector<Call> calls;
  std::optional<Failure> obstacle;

  bool empty() const { return calls.empty() && !obstacle; }
};

struct Task {
  struct Variant {
    Steps steps;
    std::vector<Rule> rules;  // one for each buffer
    Steps instrumented;       // empty unless it is to be inspected
  };

  results::Point record;  // what is known before anything runs, with a row for each variant
  std::vector<Buffer> buffers;
  std::vector<Symbol> symbols;
  Steps setup;
  std::vector<Steps>
      setup_copies;  // for the other builds of its host functions, whose globals it sets
  Steps reference;   // empty: the baseline gives the answer
  std::vector<Variant> variants;
  std::vector<Show> shows;
  Sampling sampling;
  // From `check_at`: the same variants in the same order, with the changes as the record's params.
  std::vector<Task> checks;
  std::map<std::string, ModuleFacts> modules;  // by their files
  unsigned first_delays = 0;                   // with `--inspect`, the first seed of its delays
};

// The task's record, in which the rows that cannot run say why.
results::Point starting_record(const Task& task);

bool has_host_function(std::span<const Call> calls);
bool has_python(std::span<const Call> calls);
inline bool has_host_code(std::span<const Call> calls) {
  return has_host_function(calls) || has_python(calls);
}

// Whether that holds for any of its steps, at any place that it is checked.
bool any_steps(const Task& task, bool (*holds)(std::span<const Call>));
bool has_host_variant(const Task& task);

// The task's experiment, if the task has Python to run: each gets an interpreter of its own.
std::string python_for(const Task& task);

std::string pack(const Task& task);
Task unpack_task(std::string_view bytes);

// A hash of all that measuring the task depends on. Files count by their contents and not by their
// paths, so two machines agree on it.
std::string identity_of(const Task& task);

}  // namespace gpuexp
