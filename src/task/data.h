// A point's sources, buffers, checking rules and sampling settings. The plan computes these, and a
// task carries them unchanged.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core_types/experiment_types.h"
#include "expr/program.h"
#include "support/error.h"
#include "support/files.h"
#include "task/ptx_pass.h"

namespace gpuexp {

enum class CallKind { kernel, host, cpu, python };

// An array's extents. The last one is contiguous.
using Shape = std::vector<std::int64_t>;

// A file, and how to compile it. Paths are absolute.
struct Source {
  std::filesystem::path file;
  std::vector<std::filesystem::path> linked;                 // further files of the same module
  std::vector<std::pair<std::string, std::string>> defines;  // values as C++ text
  std::vector<std::filesystem::path> include_directories;
  std::vector<std::string> flags;  // the other options: one word each, free of shell characters
  std::optional<PtxPass> pass;
  std::vector<std::filesystem::path> torch_headers;  // more include folders, for an extension
  bool has_host_objects = false;  // the build's folder has them already, from an earlier build
  auto operator<=>(const Source&) const = default;
};

// Whether a linked file is an object or an archive rather than a source.
inline bool is_compiled(const std::filesystem::path& file) {
  return file.extension() == ".o" || file.extension() == ".a";
}

inline bool is_linkable(const fs::path& file) {
  const fs::path kind = file.extension();
  return is_compiled(file) || kind == ".cu" || kind == ".cpp" || kind == ".cc" || kind == ".cxx" ||
         kind == ".c";
}

inline bool is_python_file(const fs::path& file) {
  return file.extension() == ".py" || file.extension() == ".PY";
}

// A buffer, as Python sees it.
struct Tensor {
  std::string name;
  std::size_t buffer = 0;
  ElementType type = ElementType::float32;
  std::vector<std::int64_t> shape;
};

// What a Python expression needs besides its text and its source.
struct Python {
  std::vector<Tensor> buffers;                 // the buffers that the expression names
  Params params;                               // the parameters that it names
  std::vector<Tensor> returns;                 // the buffers that its value is copied to
  std::map<std::string, std::string> modules;  // the modules that it names, and what makes each
  bool draws_weights = false;  // its module's weights are those of every module of that name
  Position at;
  bool converts = false;  // the value may have another element type
  bool is_test = false;   // the value is true or false
  double limit_s = 0;     // the time limit of a call, which may compile
};

// Where in a file an array's elements lie, and how.
struct ArrayLayout {
  std::int64_t offset_bytes = 0;
  std::int64_t size_bytes = 0;
  std::optional<ElementType> type;  // a raw file has none, and takes the buffer's
  Shape shape;                      // empty for a raw file
  bool fortran_order = false;       // the first extent is the contiguous one
  bool is_big_endian = false;
};

struct DataFile {
  std::filesystem::path path;
  ArrayLayout layout;
  Position at;
  // The whole file's hash and stamp are set only in a task that is to be measured.
  std::string hash;
  FileStamp stamp;
};

// A Program's `name[index]` reads the point's buffers, as they were at the start.
using Contents = std::variant<expr::Program, DataFile>;

struct Buffer {
  std::string name;
  ElementType type = ElementType::float32;
  std::int64_t size = 0;
  std::optional<Contents> init;  // may read the earlier buffers that have an `init`
  Shape shape;                   // never empty; its product is the size
  // A variant's `params` may give a buffer another type. The variant then uses a buffer of its own,
  // which has no `init`, and starts with the values of the declared buffer that this names.
  std::optional<std::size_t> converted_from;
};

inline std::size_t declared_index(std::span<const Buffer> buffers, std::size_t buffer) {
  return buffer < buffers.size() ? buffers[buffer].converted_from.value_or(buffer) : buffer;
}

// Says which buffer some code uses for each declared one.
struct OwnBuffers {
  std::vector<std::size_t> indices;  // empty if the code changes no buffer's type
  std::size_t operator[](std::size_t declared) const {
    return declared < indices.size() ? indices[declared] : declared;
  }
};

// What a kernel may take in place of a buffer's address.
struct TensorMap {
  ElementType type = ElementType::float32;
  Shape shape;
  Shape strides;  // in elements; this and the box are in the order of the shape
  Shape box;
  int swizzle_bytes = 0;
};
struct Texture {
  ElementType type = ElementType::float32;
  Shape shape;  // in texels: one extent or two
  int channels = 1;
  bool interpolates = false;
};
using Handle = std::variant<TensorMap, Texture>;

inline bool is_random(const std::optional<Contents>& init) {
  const auto* program = init ? std::get_if<expr::Program>(&*init) : nullptr;
  return program != nullptr && expr::is_random(*program);
}

// Whether the contents are made from that buffer's starting contents.
inline bool reads(const std::optional<Contents>& contents, std::size_t buffer) {
  const auto* program = contents ? std::get_if<expr::Program>(&*contents) : nullptr;
  return program != nullptr &&
         std::ranges::any_of(program->code, [&](const expr::Instruction& each) {
           return each.operation == static_cast<int>(expr::Op::read) &&
                  std::cmp_equal(each.operand, buffer);
         });
}

// A `__constant__` or `__device__` variable. Its type and size come from the compiler.
struct Symbol {
  std::string name;
  Contents init;
  Position at;
  std::optional<std::size_t> buffer;  // the buffer that it holds, which then replaces `init`
};

struct Rule {
  enum class As { elements, sum, sorted, skip, test };
  As as = As::elements;
  double rtol = 0;             // the type's default is filled in
  std::optional<double> atol;  // if not given, rtol times the answer's typical magnitude
  bool nan_ok = false;
  std::optional<Contents> answer;  // replaces the reference's answer
  bool is_default = false;         // no tolerance is given, so what rounding explains passes too
  bool by_own_reference = false;   // the variant's own reference gives the answer

  // Whether the buffer is compared with the answer that all variants share, or that the rule
  // states.
  bool is_shared() const { return as != As::skip && as != As::test && !by_own_reference; }
};

inline Rule default_rule(ElementType type) {
  return {.rtol = default_rtol(type),
          .atol = is_floating(type) ? std::nullopt : std::optional(0.0),
          .is_default = is_floating(type)};
}

// A column computed from what a variant left in the buffers.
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
  enum class Mode {
    adaptive,     // until every comparison is settled, or the budget is spent
    fixed,        // for `repetitions` rounds
    eliminating,  // for a few rounds, dropping the variants that are far slower than the best
  };
  Mode mode = Mode::adaptive;
  int warmup = 3;
  int repetitions = 0;
  double budget_s = 2;
  double timeout_s = 10;
  double margin = 0.01;
  std::uint64_t seed = 1;
  int max_runs_in_loop = 128;
  bool is_regression_gate = false;  // adaptive sampling may go on for longer
  bool detects_replays = false;     // host code is also timed on inputs that it has never seen
  bool measures_energy = false;
  bool by_samples = false;        // even identical code is judged by its samples
  std::optional<double> best_ns;  // for eliminating: the best time of the earlier batches
  unsigned first_delay_seed = 1;  // of the random delays in instrumented variants
  bool skips_checks = false;      // the variants compute wrong results on purpose
  // With this, nothing is timed or checked, and each instrumented variant runs once.
  struct Counting {
    double run_s = 0;               // the time of the declared variant
    double instrumented_run_s = 0;  // its time with probes, or 0 if that is not known yet
  };
  std::optional<Counting> counting;

  void fix_repetitions(int count) {
    mode = Mode::fixed;
    repetitions = count;
  }
};

}  // namespace gpuexp
