// Only this file uses yaml-cpp. It builds its own tree from the parser's events, because yaml-cpp's
// tree accepts duplicate keys and recursive aliases, and guesses the types of scalars.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "config/clean_document.h"
#include "config/node.h"
#include "config/yaml_mistakes.h"
#include "expr/expression.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

using Kind = Node::Kind;

bool is_merge(const Entry& entry) { return entry.key->text == "<<" && !entry.key->quoted; }

// If several merged maps have the same key, the first map's value is used.
std::vector<Entry> merged_entries(const NodePtr& value) {
  std::vector<Entry> entries;
  std::set<std::string_view> seen;
  for (const NodePtr& map : value->is_list() ? value->items : std::vector{value}) {
    if (!map->is_map()) {
      throw InputError(
          map->at,
          "'<<' takes a map; mark one, as in `a: &base {kernel: k}`, and copy it with `<<: *base`");
    }
    for (const Entry& entry : map->entries) {
      if (seen.insert(entry.key->text).second) entries.push_back(entry);
    }
  }
  return entries;
}

// Turns the alternating keys and values that the parser delivered into the map's entries.
void pair_up(Node& map) {
  std::map<std::string_view, int> lines;
  for (std::size_t k = 0; k + 1 < map.items.size(); k += 2) {
    const Node& key = *map.items[k];
    if (key.items.size() > 1) {
      throw InputError(
          key.at,
          "a key must be a plain name, not a list; give each name a key of its own, or to sweep "
          "parameters together, write `size: [{m: 1, n: 2}, {m: 3, n: 4}]`");
    }
    if (!key.is_scalar()) {
      throw InputError(key.at,
                       "a key must be a plain name; remove the brackets, or if this is part of a "
                       "value, quote that whole value");
    }
    if (map.items[k + 1]->kind == Kind::empty) refuse_missing_value(map.items, k);
    const auto [first, is_new] = lines.emplace(key.text, key.at.line);
    if (!is_new) refuse_repeated_key(key, first->second);
    map.entries.push_back({map.items[k], map.items[k + 1]});
  }
  map.items.clear();

  const auto merge = std::ranges::find_if(map.entries, is_merge);
  if (merge == map.entries.end()) return;
  std::vector<Entry> base = merged_entries(merge->value);
  base.insert(base.begin(), map.entries.begin(), merge);
  map.entries.erase(merge);
  map.entries = overlay(std::move(base), map.entries);
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::shared_ptr<const Document> document) : document_(std::move(document)) {}

  const NodePtr& root() const { return root_; }
  Position position(const YAML::Mark& mark) const {
    return {document_, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
  }

  // yaml-cpp reads a misplaced comma as an endless series of empty documents.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == document_start_) throw InputError(position(mark), "unexpected text; remove it");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  // YAML reports both a missing value and the word `null` as null, and `args` needs the word.
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node node = start(Kind::empty, mark);
    const std::string_view word = source(node).substr(0, 4);
    const bool is_value =
        !open_.empty() && open_.back().node.is_map() && open_.back().node.items.size() % 2 == 1;
    if (!is_value && !open_.empty() && (to_lower(word) == "null" || word.starts_with('~'))) {
      node.kind = Kind::scalar;
      node.text = word.starts_with('~') ? "null" : word;
    }
    finish(std::move(node), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Kind::scalar, mark, value.size());
    node.text = value;
    node.quoted = tag == "!";
    check_scalar(node, tag);
    finish(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw InputError(position(mark),
                       "this alias contains itself: it is inside the value that its anchor marks; "
                       "unindent the entry that uses it, to line up with the one that has the '&'");
    }
    total_.add(found->second->expanded_size, position(mark));
    check_depth(found->second->depth, mark);
    attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(Kind::list, mark, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(Kind::map, mark, anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct OpenNode {
    Node node;
    YAML::anchor_t anchor;
    bool in_brackets;
  };

  std::string_view source(const Node& node) const {
    return std::string_view(document_->text).substr(node.offset);
  }

  Node start(Kind kind, const YAML::Mark& mark, std::size_t text_bytes = 0) {
    Node node{.kind = kind, .at = position(mark), .expanded_size = {1, text_bytes}};
    node.offset = std::min<std::size_t>(std::max(mark.pos, 0), document_->text.size());
    if (open_.empty() && root_ && kind != Kind::empty) refuse_second_document(*root_, node);
    total_.add(node.expanded_size, node.at);
    return node;
  }

  void check_depth(int more, const YAML::Mark& mark) const {
    if (static_cast<int>(open_.size()) + more > expr::max_nesting) refuse_nesting(position(mark));
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    check_depth(1, mark);
    open_.push_back({start(kind, mark), anchor, style == YAML::EmitterStyle::Flow});
    open_.back().node.depth = 1;
  }

  void close() {
    OpenNode done = std::move(open_.back());
    open_.pop_back();
    if (done.node.is_map()) pair_up(done.node);
    if (done.in_brackets) check_not_split(done.node.items);
    finish(std::move(done.node), done.anchor);
  }

  void finish(Node node, YAML::anchor_t anchor) {
    const NodePtr shared = std::make_shared<Node>(std::move(node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared);
  }

  void attach(const NodePtr& node) {
    if (open_.empty()) {
      if (node->kind != Kind::empty) root_ = node;
      return;
    }
    Node& parent = open_.back().node;
    parent.items.push_back(node);
    parent.expanded_size.add(node->expanded_size, node->at);
    parent.depth = std::max(parent.depth, node->depth + 1);
  }

  std::shared_ptr<const Document> document_;
  std::vector<OpenNode> open_;
  std::map<YAML::anchor_t, NodePtr> anchors_;  // only nodes that are complete
  ExpandedSize total_;
  int document_start_ = -1;
  NodePtr root_;
};

}  // namespace

void ExpandedSize::add(const ExpandedSize& other, const Position& at) {
  nodes += other.nodes;
  text_bytes += other.text_bytes;
  if (nodes <= 100'000 && text_bytes <= 2 * max_file_bytes) return;
  throw InputError(at,
                   "the file is over the limit of {} once aliases and defaults are expanded; split "
                   "it, or write a long list as a range, like {{from: 1, to: 100, step: 1}}",
                   nodes > 100'000 ? "100,000 nodes" : "2 MiB of text");
}

std::vector<Entry> overlay(std::vector<Entry> base, const std::vector<Entry>& own) {
  std::vector<Entry> entries;
  std::map<std::string, std::size_t> index_by_key;
  const auto put = [&](const Entry& entry) {
    const auto [slot, is_new] = index_by_key.emplace(entry.key->text, entries.size());
    if (is_new) entries.emplace_back();
    entries[slot->second] = entry;
  };
  for (Entry& entry : base) {
    entry.inherited = true;
    put(entry);
  }
  std::ranges::for_each(own, put);
  return entries;
}

NodePtr parse_yaml(std::string text, std::string name) {
  const auto document = clean_document(std::move(text), std::move(name));
  TreeBuilder builder(document);
  try {
    std::istringstream stream(document->text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    refuse_syntax(builder.position(error.mark), error.msg);
  }
  if (!builder.root()) {
    throw InputError({document, 1, 1},
                     "the file {}; `gpuexp init FILE.cu` prints an experiment to start from",
                     contains(document->text, '#') ? "has only comments" : "is empty");
  }
  return builder.root();
}

}  // namespace gpuexp::config
