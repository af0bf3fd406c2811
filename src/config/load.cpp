#include "config/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "config/reader.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

// These maps merge with their `defaults` key by key. Any other key replaces its default.
constexpr std::array merged_keys{"params",  "smoke",   "buffers", "launch", "check",
                                 "defines", "symbols", "show",    "modules"};

Node with_defaults(const Node& own, const Node* defaults) {
  if (defaults == nullptr || !own.is_map()) return own;
  const Fields given(*defaults, "`defaults`", experiment_keys());
  Node experiment = own;
  for (const char* key : merged_keys) {
    const Entry* base = given.entry(key);
    if (base == nullptr || !base->value->is_map()) continue;
    if (!has_key(own, key))
      experiment.entries.push_back(
          {base->key, std::make_shared<Node>(Node{Node::Kind::map, base->value->at})});
    for (Entry& entry : experiment.entries) {
      if (to_lower(entry.key->text) != key || !entry.value->is_map()) continue;
      Node merged = *entry.value;
      merged.entries = overlay(base->value->entries, merged.entries);
      entry.value = std::make_shared<Node>(std::move(merged));
    }
  }
  for (const std::string& key : experiment_keys()) {
    const Entry* base = given.entry(key);
    if (base != nullptr && !has_key(experiment, key))
      experiment.entries.push_back({base->key, base->value, /*inherited=*/true});
  }
  return experiment;
}

std::vector<Node> experiment_nodes(const Node& root) {
  if (!root.is_map()) {
    refuse_shape(root,
                 root.is_list()
                     ? "an experiment; for a list of them, add the line `experiments:` above it"
                     : "an experiment in YAML, with lines such as `source: FILE.cu`");
  }
  if (!has_key(root, "experiments")) {
    Keys keys = experiment_keys();
    keys.insert(keys.end(), {"experiments", "defaults"});
    const Fields fields(root, "an experiment", keys);
    Node own = root;
    std::erase_if(own.entries, [](const Entry& e) { return to_lower(e.key->text) == "defaults"; });
    return {with_defaults(own, fields.find("defaults"))};
  }
  const Fields fields(root, "a file with `experiments`", {"experiments", "defaults"});
  const Node& list = fields.require("experiments");
  if (list.items.empty()) refuse_shape(list, "a list of experiments, each starting `- name: NAME`");
  const Node* defaults = fields.find("defaults");
  std::vector<Node> nodes;
  ExpandedSize expanded_size = list.expanded_size;
  for (const NodePtr& item : list.items) {
    if (defaults != nullptr) expanded_size.add(defaults->expanded_size, item->at);
    nodes.push_back(with_defaults(*item, defaults));
  }
  return nodes;
}

void check_unique(const std::vector<Experiment>& experiments) {
  std::map<std::string_view, Position> seen;
  for (const Experiment& experiment : experiments) {
    const auto [first, is_new] = seen.emplace(experiment.name, experiment.at);
    if (is_new) continue;
    const Position& other = first->second;
    if (other.document != experiment.at.document &&
        other.document->name == experiment.at.document->name)
      throw InputError(fmt::format("{} is given twice; name it once", other.document->name));
    throw InputError(
        experiment.at,
        "there is already an experiment named '{}', at {}:{}; give each a `name` of its own",
        experiment.name, other.document->name, other.line);
  }
}

}  // namespace

std::vector<Experiment> load_text(std::string text, const fs::path& file) {
  if (file.extension() == ".cu" || file.extension() == ".cuh") {
    throw InputError(
        fmt::format("{0} is a source, not an experiment; to make one for it, write: gpuexp init "
                    "{1} > FILE.yaml",
                    file.string(), shell_word(file.native())));
  }
  const NodePtr root = parse_yaml(std::move(text), file);
  const fs::path directory = fs::weakly_canonical(fs::absolute(file).parent_path());
  std::vector<Experiment> experiments;
  for (const Node& node : experiment_nodes(*root)) {
    Experiment& experiment = experiments.emplace_back(read_experiment(node, directory));
    if (experiment.name.empty()) experiment.name = file.stem();
  }
  check_unique(experiments);
  return experiments;
}

std::vector<Experiment> load(const std::vector<fs::path>& files) {
  std::vector<Experiment> experiments;
  for (const fs::path& file : files) {
    std::ranges::move(load_text(read_file(file, max_file_bytes + 1), file),
                      std::back_inserter(experiments));
  }
  check_unique(experiments);
  return experiments;
}

}  // namespace gpuexp::config
