// An experiment as its file gives it. It is parsed and validated, but no expression is evaluated.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core_types/experiment_types.h"
#include "expr/expression.h"

namespace gpuexp::config {

using expr::Expression;

template <typename T>
using Named = std::vector<std::pair<std::string, T>>;

struct Text {
  std::string text;
  Position at;
};

struct Path {
  Text written;                 // the path, or the name of a parameter that holds it
  std::filesystem::path found;  // the absolute path; empty if `written` is a parameter
  std::optional<Text> tensor;   // the tensor's name in a safetensors file, or a parameter
};

struct Range {
  Expression from;
  Expression to;
  Expression by;
  bool multiplies = false;
  bool may_be_empty = false;
};

// One entry of `params`: a name and its values, or several names that are swept together.
struct Axis {
  std::vector<std::string> names;
  Position at;
  std::vector<std::vector<Expression>> rows;  // a row has one value for each name
  std::optional<Range> range;                 // set instead of `rows`
  bool swept = false;                         // the file gives a list or a range
  bool may_repeat = false;                    // overriding one of its names may make rows equal
  bool keeps_repeats = false;                 // a `for` loop runs repeated values again
};

// Describes how a tensor map or a texture views its buffer. Each list may be empty.
struct Handle {
  bool is_texture = false;
  std::vector<Expression> shape, strides, box;
  std::optional<Expression> swizzle, channels, filter;
};

struct Argument {
  Position at;
  std::optional<Expression> value;
  std::optional<Expression> type;
  std::vector<Argument> fields;  // the items of a struct, vector or table, instead of `value`
  bool is_vector = false;
  bool is_table = false;      // the function is given the address of the fields
  bool holds_values = false;  // as in `{pointer_to: [a, {int: n}]}`, and not only pointers
  std::optional<Handle> handle;
};

struct Extent {
  std::vector<Expression> sizes;  // x, and optionally y and z
  bool in_threads = false;        // the grid is given as `threads`, not in blocks
};

struct Flags {
  Named<std::string> defines;
  std::vector<std::filesystem::path> include_directories;
  std::vector<std::string> others;
  Position at;
};

using Contents = std::variant<Expression, Path>;

struct Step;

struct Rule {
  std::optional<Expression> word;  // `exact` or `skip`, instead of the other fields
  std::optional<Expression> as, rtol, atol, exact, nan;
  std::optional<Contents> answer;
  std::shared_ptr<const std::vector<Step>>
      test;  // one call that must give true, instead of the other fields
};

// A step inherits these settings from its variant, and a variant from its experiment.
struct Settings {
  std::optional<std::vector<Path>> source;  // never empty
  std::optional<Extent> block, grid, cluster;
  std::optional<Expression> shared, cooperative;
  std::optional<Argument> args;  // the arguments are its `fields`
  Named<Expression> defines;
  std::optional<Flags> flags;
  Named<Text> modules;  // the Python expression that makes each PyTorch module
  Named<Rule> rules;
  std::optional<Rule> every_rule;  // one rule for all buffers, as in `check: skip`
  std::optional<Expression> cache, bytes, flops, items;
};

// A function's C++ name, split into literal text and template arguments that use parameters.
struct Function {
  std::vector<std::variant<std::string, Expression>> pieces;
  Position at;
};

struct Step {
  enum class Kind { kernel, host, cpu, python };
  Kind kind = Kind::kernel;
  Function function;
  Settings settings;
  Text python;  // the Python expression, instead of `function`
  std::vector<Text> returns;
  bool draws_weights = false;  // `python` is a module's name, and the step gives it its weights
  // A loop has no function. It repeats `steps` for each combination of `loop` that meets `where`.
  std::vector<Step> steps;
  std::vector<Axis> loop;
  std::vector<Expression> where;
};

// Limits how much of a family a search tries. At least one limit is set.
struct Search {
  std::optional<Expression> members, seconds;
};

struct Variant {
  std::string name;
  Position at;
  std::vector<Axis> params;
  std::vector<Expression> where;
  std::vector<Step> steps;
  Settings settings;
  std::optional<Search> search;
  std::shared_ptr<const Variant> reference;  // its own, or null
};

struct Buffer {
  std::string name;
  std::optional<Expression> type;  // a data file may supply the type and the shape
  std::vector<Expression> shape;   // `size: n` is stored as the shape [n]
  std::optional<Contents> init;
  std::optional<Text> symbol;  // the device variable that holds the buffer
  Position at;
};

struct Symbol {
  Text name;
  Contents init;
};

struct Claim {
  std::string says;
  Text variant;
  Relation is = Relation::faster;
  std::optional<Text> than;
  std::optional<Expression> by;
  std::vector<Expression> where;
};

// How `gpuexp init` recorded the experiment's launches.
struct Recorded {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> arguments;  // of the program
  bool is_prebuilt = false;            // with --program, so gpuexp cannot build it
  std::string host_code;               // as init::hash_of_host_code gave it then
};

struct Experiment {
  std::string name;
  std::string question;
  Position at;
  std::filesystem::path directory;  // the absolute folder of the experiment file

  std::vector<Axis> params;
  std::vector<Axis> smoke;
  std::vector<Named<Expression>> check_at;
  std::vector<Expression> where;
  std::vector<Buffer> buffers;
  std::vector<Symbol> symbols;

  Settings settings;
  std::vector<Step> setup;
  std::optional<Variant> reference;
  std::vector<Variant> variants;
  Text baseline;
  Named<Expression> shows;
  std::vector<Claim> claims;
  std::optional<Recorded> recorded;

  std::optional<Expression> warmup, repetitions, budget, timeout, margin, seed;
};

}  // namespace gpuexp::config
