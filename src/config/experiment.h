// An experiment as its file gives it: checked and parsed, with nothing yet worked out.
#pragma once

#include <filesystem>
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
  Text written;                 // may be a parameter's name
  std::filesystem::path found;  // absolute; empty where it is a parameter's name
  std::optional<Text> tensor;   // which of a data file's; may be a parameter's name too
};

struct Range {
  Expression from;
  Expression to;
  Expression by;
  bool multiplies = false;
  bool may_be_empty = false;
};

// One entry of `params`: a name and its values, or several names that move together.
struct Axis {
  std::vector<std::string> names;
  Position at;
  std::vector<std::vector<Expression>> rows;  // each has a value for each name
  std::optional<Range> range;                 // in place of rows
  bool swept = false;                         // written as a list or a range
  bool may_repeat = false;                    // it has lost a name that told its rows apart
  bool keeps_repeats = false;                 // as a loop does
};

// How a tensor map or a texture sees its buffer. Each list may be empty.
struct Handle {
  bool is_texture = false;
  std::vector<Expression> shape, strides, box;
  std::optional<Expression> swizzle, channels, filter;
};

struct Argument {
  Position at;
  std::optional<Expression> value;
  std::optional<Expression> type;
  std::vector<Argument> fields;  // in place of a value
  bool is_vector = false;
  bool is_table = false;
  std::optional<Handle> handle;
};

struct Extent {
  std::vector<Expression> sizes;  // one to three
  bool in_threads = false;        // a grid given as the threads to cover
};

struct Flags {
  Named<std::string> defines;
  std::vector<std::filesystem::path> include_directories;
  std::vector<std::string> others;
};

using Contents = std::variant<Expression, Path>;

struct Rule {
  std::optional<Expression> word;  // `exact` or `skip`, in place of all the rest
  std::optional<Expression> as, rtol, atol, exact, nan;
  std::optional<Contents> answer;
};

// What a step takes from its variant, and a variant from its experiment, unless it has its own.
struct Settings {
  std::optional<std::vector<Path>> source;  // never empty
  std::optional<Extent> block, grid, cluster;
  std::optional<Expression> shared, cooperative;
  std::optional<Argument> args;  // as its fields
  Named<Expression> defines;
  std::optional<Flags> flags;
  Named<Rule> rules;
  std::optional<Rule> every_rule;  // `check: skip`
  std::optional<Expression> cache, bytes, flops, items;
};

// A C++ name: text as written, and the template arguments that depend on parameters.
struct Function {
  std::vector<std::variant<std::string, Expression>> pieces;
  Position at;
};

struct Step {
  enum class Kind { kernel, host, cpu, python };
  Kind kind = Kind::kernel;
  Function function;
  Settings settings;
  Text python;  // in place of the function
  std::vector<Text> returns;
  // In place of a function, steps that repeat for each combination of these.
  std::vector<Step> steps;
  std::vector<Axis> loop;
  std::vector<Expression> where;
};

// How much of a family to try. It has one or both.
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
};

struct Buffer {
  std::string name;
  std::optional<Expression> type;  // a data file may give this and the shape
  std::vector<Expression> shape;   // a `size` is its one extent
  std::optional<Contents> init;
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

struct Experiment {
  std::string name;
  std::string question;
  Position at;
  std::filesystem::path directory;  // of its file; absolute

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

  std::optional<Expression> warmup, repetitions, budget, timeout, margin, seed;
};

}  // namespace gpuexp::config
