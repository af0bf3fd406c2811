#include "config/fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/reader.h"
#include "config/yaml_mistakes.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

// Says where a key belongs that is not among a map's `keys`, or else suggests one of them.
std::string advice_for_key(const Entry& given, const Node& map, std::string_view what,
                           const Keys& keys) {
  const std::string& key = given.key->text;
  const Node& value = *given.value;
  const auto takes = [&](std::string_view other) { return contains(keys, other); };
  if (key == "rtol" || key == "atol") {
    if (takes("cpu") && !takes("kernel")) return "; that code decides, so put the tolerance in it";
    return fmt::format("; a tolerance is written as `check: {{BUFFER: {{{}: 1e-3}}}}`", key);
  }
  if (key == "blocks" && takes("grid"))
    return "; the number of blocks is `grid`, and the threads per block are `block`";
  if (takes("launch") && (key == "block" || key == "grid" || key == "threads" || key == "shared"))
    return "; put it under `launch`, as in `launch: {grid: 64, block: 256, shared: 1024}`";
  if (takes("variants") && (key == "kernel" || key == "kernels"))
    return "; list the kernels under `variants`, as in `variants: [KERNEL1, KERNEL2]`";
  if (key == "file" && takes("symbol")) return "; to read a file, write `init: {file: PATH}`";
  if (key == "equals" && takes("symbol"))
    return "; the right answer is written as `check: {BUFFER: {equals: VALUE}}`";
  if (key == "arch" && takes("flags"))
    return "; remove it, since code is compiled for the GPU in use, or for sm_90a write `flags: "
           "[-arch=sm_90a]`";
  if (key.starts_with("include") && takes("flags"))
    return "; give a folder of headers as `flags: [-IFOLDER]`";
  if (key == "cpu" && takes("variants")) return "; write `reference: {cpu: FUNCTION}`";
  if (key == "cpu" && what == "the variant 'reference'")
    return "; indent `reference` less, so that it lines up with `variants`";
  if (key == "cpu" && takes("host")) {
    return "; write `reference: {cpu: FUNCTION}` for the right answer, or `host: FUNCTION` for "
           "C++ code that launches GPU work";
  }
  if (keys.front() == "experiments" && !did_you_mean(key, keys))
    return suggest(key, keys) +
           "\nIndent an experiment's key under it, or under `defaults` for all";
  if (const auto question = did_you_mean(key, keys)) return *question;
  const Position& first = map.entries[0].key->at;
  const bool is_indented = given.key->at.line > first.line && given.key->at.column == first.column;
  if (is_indented && key != "name" && contains(experiment_keys(), key))
    return suggest(key, keys) + "\nIf it belongs to the experiment, indent it less";
  if (is_indented && what.starts_with("the ") && has_key(value, keys.front()))
    return fmt::format("; indent it less, so that it lines up with {}", what);
  if (takes("params") && !value.is_map())
    return suggest(key, keys) +
           "\nA parameter of your own goes under `params`, and a macro under `defines`";
  return suggest(key, keys);
}

}  // namespace

Fields::Fields(const Node& map, std::string what, const Keys& keys, std::string_view example)
    : map_(map),
      what_(std::move(what)),
      as_in_(example.empty() ? "" : fmt::format(", as in {}", example)) {
  if (!map.is_map()) {
    refuse_shape(map, example.empty()
                          ? fmt::format("{}: a map with keys such as `{}`", what_, keys.front())
                          : what_ + as_in_);
  }
  for (const Entry& given : map.entries) {
    const std::string& key = given.key->text;
    if (!contains(keys, to_lower(key))) {
      throw InputError(given.key->at, "unknown key '{}' in {}{}", key, what_,
                       advice_for_key(given, map, what_, keys));
    }
    const Entry*& held = entries_[to_lower(key)];
    if (held != nullptr && !held->inherited && !given.inherited) {
      refuse_repeated_key(*given.key, held->key->at.line);
    }
    if (held == nullptr || !given.inherited) held = &given;
  }
}

const Entry* Fields::entry(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second;
}

const Node* Fields::find(std::string_view key) const {
  const Entry* found = entry(key);
  return found == nullptr ? nullptr : found->value.get();
}

const Node& Fields::require(std::string_view key) const {
  if (const Node* node = find(key)) return *node;
  throw InputError(map_.at, "{} needs `{}`; add it{}", what_, key,
                   key == "variants"
                       ? " with the kernels to run, as in `variants: [KERNEL1, KERNEL2]`"
                       : as_in_);
}

std::string Fields::one_of(const Keys& keys, std::string_view advice) const {
  std::string chosen;
  for (const std::string& key : keys) {
    const Entry* given = entry(key);
    const Entry* held = entry(chosen);
    if (given != nullptr && held != nullptr && given->inherited == held->inherited) {
      throw InputError(given->key->at, "{} takes `{}` or `{}`, not both; {}", what_, chosen, key,
                       advice);
    }
    if (given != nullptr && (held == nullptr || held->inherited)) chosen = key;
  }
  return chosen;
}

bool has_key(const Node& node, std::string_view key) {
  return std::ranges::any_of(node.entries,
                             [&](const Entry& entry) { return to_lower(entry.key->text) == key; });
}

void refuse_shape(const Node& node, std::string_view expected) {
  if (!node.quoted) check_space_after_colon(node.text, node.at);
  const bool is_empty = node.items.empty() && node.entries.empty();
  std::string found = trim(node.text).empty() ? "nothing" : "a single value";
  if (node.is_list()) found = is_empty ? "an empty list" : "a list";
  if (node.is_map()) found = is_empty ? "an empty map" : "a map";
  throw InputError(node.at, "found {}, but expected {}", found, expected);
}

Text text_of(const Node& node, std::string_view expected) {
  std::string text(trim(node.text));
  if (text.empty()) refuse_shape(node, expected);
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return {text, node.at};
}

const std::vector<Entry>& entries_of(const Node* node, std::string_view expected) {
  static const std::vector<Entry> none;
  if (node != nullptr && !node->is_map()) refuse_shape(*node, expected);
  return node == nullptr ? none : node->entries;
}

std::vector<const Node*> items_of(const Node* node) {
  if (node == nullptr) return {};
  if (!node->is_list()) return {node};
  return collect(node->items, [](const NodePtr& item) { return item.get(); });
}

const std::string& identifier_of(const Node& key, std::string_view what) {
  if (expr::is_identifier(key.text)) return key.text;
  const char* advice = "use ASCII letters, digits and '_', and do not start with a digit";
  if (what == "a buffer" && key.text.find_first_of("*[") != std::string::npos)
    advice = "write the name alone, as in `x: {type: float, size: n}`";
  if (contains(key.text, ',') && !contains(key.text, '(') && !contains(key.text, '['))
    advice = "give each name an entry of its own";
  if (key.text.starts_with("-D")) advice = "leave out the -D";
  const bool takes_arguments = what == "a macro" && contains(key.text, '(');
  throw InputError(key.at, "'{}' cannot name {}; {}{}", key.text, what, advice,
                   takes_arguments ? "\nA macro with arguments needs a #define in the source" : "");
}

}  // namespace gpuexp::config
