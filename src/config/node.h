// A parsed YAML file: a tree of text with source positions. An alias shares its anchor's node.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/error.h"

namespace gpuexp::config {

inline constexpr std::size_t max_file_bytes = 1 << 20;

struct Node;
using NodePtr = std::shared_ptr<const Node>;

// The size of a node once its aliases are expanded.
struct ExpandedSize {
  std::size_t nodes = 0;
  std::size_t text_bytes = 0;

  // Throws InputError if the sum exceeds a size limit.
  void add(const ExpandedSize& other, const Position& at);
};

struct Entry {
  NodePtr key;  // always a scalar
  NodePtr value;
  bool inherited = false;  // the entry comes from `<<` or `defaults`
};

struct Node {
  enum class Kind { empty, scalar, list, map };
  Kind kind = Kind::empty;
  Position at;
  std::size_t offset = 0;  // the byte offset in the document's text
  bool quoted = false;
  int depth = 0;  // the levels of nested lists and maps in this node
  ExpandedSize expanded_size;
  std::string text;
  std::vector<NodePtr> items;
  std::vector<Entry> entries;  // unique keys and non-empty values, with `<<` already merged

  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
};

// Throws InputError unless the text is one well-formed YAML document within the size limits.
NodePtr parse_yaml(std::string text, std::string name);

// Returns `base` with its entries replaced by `own`'s of the same key, then the rest of `own`.
std::vector<Entry> overlay(std::vector<Entry> base, const std::vector<Entry>& own);

}  // namespace gpuexp::config
