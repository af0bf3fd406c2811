// Reads YAML nodes in the form that each key expects. Every function here throws InputError.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/experiment.h"
#include "config/node.h"

namespace gpuexp::config {

using Keys = std::vector<std::string>;

// A map with fixed keys, which match in any letter case. Unknown and repeated keys are refused.
class Fields {
 public:
  // Messages name the map by `what` ("a buffer"), and show the `example` of one.
  Fields(const Node& map, std::string what, const Keys& keys, std::string_view example = "");

  const Entry* entry(std::string_view key) const;
  const Node* find(std::string_view key) const;
  const Node& require(std::string_view key) const;

  // Returns which of `keys` the map has, or "". The map's own key overrides an inherited key.
  // `advice` is for a map that has two of them.
  std::string one_of(const Keys& keys, std::string_view advice = "remove one") const;

 private:
  const Node& map_;
  std::string what_;
  std::string as_in_;  // ", as in EXAMPLE", or nothing
  std::map<std::string, const Entry*, std::less<>> entries_;
};

// Whether the node is a map that has `key`, in any letter case.
bool has_key(const Node& node, std::string_view key);

[[noreturn]] void refuse_shape(const Node& node, std::string_view expected);

// Returns a scalar's text as one line. Blank text is refused.
Text text_of(const Node& node, std::string_view expected);

// Returns the entries of a map whose keys the user names. A null `node` has no entries.
const std::vector<Entry>& entries_of(const Node* node, std::string_view expected);

// Returns a list's items, or the node itself if it is not a list. A null `node` has no items.
std::vector<const Node*> items_of(const Node* node);

// Returns the key's text, which must be an identifier so that expressions and C++ can use it.
const std::string& identifier_of(const Node& key, std::string_view what);

}  // namespace gpuexp::config
