// Reads an experiment and its parts, given the names that they may use. Every function throws
// InputError. A method that returns an optional returns nullopt for a null `node`.
#pragma once

#include <filesystem>
#include <optional>

#include "config/experiment.h"
#include "config/fields.h"
#include "config/keywords.h"
#include "expr/names.h"

namespace gpuexp::config {

struct Reader {
  std::filesystem::path directory;
  expr::Names names;

  Expression expression(const Node& node, expr::Use use) const;
  std::optional<Expression> number(const Node* node) const;
  // Reads a list of numbers, or a single number.
  std::vector<Expression> numbers(const Node* node) const;
  std::optional<Expression> word(const Node* node, const Keywords& keywords) const;
  std::optional<Expression> type(const Node* node) const;
  std::optional<Expression> yes_or_no(const Node* node) const;
  std::vector<Expression> conditions(const Node* node) const;
  Path path(const Node& node) const;

  // Reads the keys `file` and `tensor`.
  Path data_file(const Fields& fields) const;

  // Reads an expression of the index `i`, or `{file: PATH}`.
  Contents contents(const Node& node) const;

  // Reads the inheritable keys that the map has.
  Settings settings(const Fields& fields) const;

  void add(const std::vector<Axis>& params);
};

// Parses an expression. Text such as `data/a.npy`, `Sum<float>` or `--restrict` becomes a literal
// word.
Expression parse_value(const Node& node);

Argument read_arguments(const Node& node, const Reader& reader);
Flags read_flags(const Node& node, const Reader& reader);
std::vector<Variant> read_variants(const Node& node, const Reader& reader);
Variant read_reference(const Node& node, const Reader& reader);
Step read_test(const Node& node, const Reader& reader);
std::vector<Step> read_steps(const Node* node, const Reader& reader);

// Refuses a step that neither has nor inherits a source and a launch.
void check_complete(const std::vector<Step>& steps, const std::vector<const Settings*>& outer);
// Does the same for the tests among the rules of the last of those layers.
void check_tests_complete(const std::vector<const Settings*>& layers);

const Keys& experiment_keys();

// Leaves the experiment's name empty if the map has none.
Experiment read_experiment(const Node& node, const std::filesystem::path& directory);

}  // namespace gpuexp::config
