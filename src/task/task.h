// A point joined to its compiled code: all that measuring it takes, as a plain value.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core_types/code_facts.h"
#include "core_types/device_info.h"
#include "task/data.h"
#include "task/sites.h"

namespace gpuexp {

// Where something is in a module. In a shared library, `symbol` is an exported function (see
// runtime/gpuexp/entries.h); without one, it is a variable at `offset` from the load address.
struct Location {
  std::string module;  // the module's file
  bool in_library = true;
  std::string symbol;
  std::int64_t offset = 0;
  // Host code belongs to `setup`, the reference or one variant, each with a number of its own. Each
  // gets its own copy of a library, and so its own statics and kernel attributes.
  std::size_t instance = 0;
};
inline constexpr std::size_t setup_instance = 1;
inline constexpr std::size_t reference_instance = 2;
inline constexpr std::size_t first_variant_instance = 3;

// A module's variable that a run could change.
struct Variable {
  Location location;
  std::string name;
  ElementType type = ElementType::uint8;  // known only if the experiment names it
  std::int64_t size_bytes = 0;
};

// A place among a call's arguments where a buffer's address is written, once it is allocated.
struct PointerPatch {
  std::size_t argument = 0;  // indices past the last argument count through the tables
  std::size_t at_byte = 0;
  std::size_t buffer = 0;
  std::int64_t offset_bytes = 0;       // into the buffer
  std::optional<ElementType> widened;  // a reference may take a copy in a wider floating type
  std::optional<Handle> handle;        // is made from the address, and written instead of it
};

// Bytes that a call is given the address of, such as a table of pointers.
struct Table {
  std::size_t argument = 0;  // with `at_byte`, where the table's address is written
  std::size_t at_byte = 0;
  std::string bytes;
};

struct Call {
  CallKind kind = CallKind::kernel;
  std::string function;    // as the experiment names it
  std::string built_from;  // a hash of the compiler, its options and the fingerprint of its inputs
  Location location;
  Launch launch;                       // of a kernel
  std::vector<std::string> arguments;  // the bytes of each parameter
  std::vector<Table> tables;
  std::vector<PointerPatch> patches;
  std::int64_t code_bytes = 0;      // of a kernel
  std::vector<Variable> variables;  // of its module
  std::vector<std::string> unset;   // the module's all-zero constants that `symbols` does not set
  std::optional<Python> python;     // `function` is then the expression
};

// What is known of a module that holds a host function, or a kernel that runs beside one.
struct ModuleFacts {
  std::map<std::string, CodeFacts> kernels;  // by their symbols
  std::vector<std::string> undefined;        // what its host code calls, and no source defines
  bool has_main = false;
  bool calls_libraries = false;   // such as cuBLAS, which launch kernels of their own
  bool has_hidden_state = false;  // variables or settings, which no launch shows
  // An instrumented module has its probes' sites, and an inspection::Settings for each source.
  std::optional<Sites> sites;
  std::vector<Variable> probe_settings;
};

struct Failure {
  enum class Kind { other, process_ended, undefined_function, not_captured, scratch_written };
  Status status = Status::crashed;
  std::string reason;
  Kind kind = Kind::other;
};

// What running some calls involves. Binding sets the traits, and later stages ask them instead of
// asking for a call's kind.
struct CallTraits {
  bool runs_host_code = false;     // what it launches shows only in a run, and it may keep results
  bool needs_interpreter = false;  // it runs only in a Python worker
  bool taints_process = false;     // it leaves state behind that only a new worker is free of
  double loading_s = 0;            // the time allowed for loading libraries at the first call
  double compiling_s = 0;          // the time allowed on top of that for compiling and autotuning

  void merge(const CallTraits& other);
};

// Calls that run one after another, or the reason why they cannot.
struct Steps {
  std::vector<Call> calls;
  std::optional<Failure> obstacle;
  CallTraits traits;  // of all the calls together

  bool empty() const { return calls.empty() && !obstacle; }
};

// The reason of a variant that its `where` leaves out at an entry of `check_at`.
inline constexpr const char* left_out_there = "left out";

struct Task {
  struct Variant {
    std::string name;
    std::string family;
    Params params;
    Role role = Role::declared;
    std::string origin;    // the name of the variant that a derived one was made from
    std::string baseline;  // under `--against`, the name of this variant at the other revision
    Cache cache = Cache::cold;
    Work work;
    std::vector<KernelInfo> kernels;  // empty if it runs host code
    bool is_timed = true;             // false for a variant that is there only to be compared with
    Steps steps;
    std::vector<Rule> rules;  // one for each buffer
    OwnBuffers buffers;
    Steps reference;                      // its own
    std::vector<Steps> tests;             // one for each rule that is a test, in their order
    std::vector<Show> work_from_buffers;  // the parts of `work` that depend on the inputs
    std::string remark;                   // on a recorded launch, whose program has changed
    bool may_be_stale = false;            // the program may no longer launch it so

    // A workspace's regions are the buffers, and then the sources' variables, which have no rules.
    bool compares_elements_of(std::size_t region) const {
      return region < rules.size() && rules[region].as == Rule::As::elements;
    }
  };

  std::string experiment;
  Params params;
  std::string baseline;
  std::vector<Claim> claims;
  std::vector<Buffer> buffers;
  std::vector<Symbol> symbols;
  Steps setup;
  // For each call of `setup`, the same call in every other library that it must prepare.
  std::vector<Steps> setup_copies;
  Steps reference;  // if it is empty, the baseline gives the answer
  OwnBuffers reference_buffers;
  std::vector<Variant> variants;  // the instrumented variants come last
  std::vector<Show> shows;
  Sampling sampling;
  // A task for each entry of `check_at`, with the same variants in the same order. Its `params` are
  // the ones that the entry changes.
  std::vector<Task> checks;
  std::map<std::string, ModuleFacts> modules;  // by their files
  CallTraits traits;                           // of all its steps together, with those of `checks`

  // Returns variants.size() if no variant has that name.
  std::size_t index_of(const std::string& name) const;
};

// Whether the modules that the task loads are still on disk. The cache may be deleted at any time.
bool has_its_modules(const Task& task);

// These functions hash all that running the steps, or measuring the task, depends on. Files count
// by their contents and not by their paths, so two machines agree on the hash.
std::string identity_of(const Steps& steps);
std::string identity_of(const Task& task);
// Hashes what the task's buffers and symbols hold when a variant starts.
std::string identity_of_inputs(const Task& task);

std::string pack(const Task& task);
Task unpack_task(std::string_view bytes);

}  // namespace gpuexp
