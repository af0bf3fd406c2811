#include "config/params.h"

#include <algorithm>
#include <map>

#include "config/clean_document.h"
#include "config/order.h"
#include "config/reader.h"
#include "config/yaml_mistakes.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

bool is_range(const Node& node) { return has_key(node, "from") || has_key(node, "to"); }

// Such a map would otherwise declare parameters named `start` and `stop`, and sweep nothing.
void refuse_range_in_other_words(const Node& node) {
  if (has_key(node, "start") && (has_key(node, "stop") || has_key(node, "end"))) {
    throw InputError(node.at,
                     "a range's ends are `from` and `to`, as in {from: 1, to: 100, step: 1}, which "
                     "includes 100; to declare parameters of these names, put the map in [ ]");
  }
}

Range read_range(const Node& node) {
  const Fields fields(node, "a range", {"from", "to", "step", "times"},
                      "{from: 1, to: 100, step: 1}");
  const std::string by = fields.one_of(
      {"step", "times"}, "keep `step` to add to each value, or `times` to multiply it");
  if (by.empty())
    throw InputError(node.at,
                     "a range needs `step` or `times`; add one, as in `step: 1` or `times: 2`");
  return {parse_value(fields.require("from")), parse_value(fields.require("to")),
          parse_value(fields.require(by)), by == "times"};
}

const std::string& parameter_name(const Node& key) {
  if (expr::is_null(key.text) || expr::truth_of(key.text).has_value()) {
    throw InputError(key.at, "'{}' is a reserved word; choose another name", key.text);
  }
  return identifier_of(key, "a parameter");
}

void check_count(std::size_t names, const Position& at) {
  if (names > max_names)
    throw InputError(at, "this is over the limit of 1,000 parameters; use fewer");
}

std::vector<Expression> read_row(const Node& map, const std::vector<std::string>& names) {
  std::vector<Expression> row;
  for (const std::string& name : names) {
    const auto found =
        std::ranges::find(map.entries, name, [](const Entry& e) { return e.key->text; });
    if (found != map.entries.end()) row.push_back(parse_value(*found->value));
  }
  if (row.size() == names.size() && row.size() == map.entries.size()) return row;
  const bool is_split = names.size() == 1 && map.entries.size() == 1;
  throw InputError(map.at, "each map in this list must set the same names as the first: {}{}",
                   join(names, ", "),
                   is_split ? "\nEach '-' starts a new map, so put names that go together in one, "
                              "as in `- {rows: 32, cols: 8}`"
                            : "\nThere are no defaults, so give every name a value in every map");
}

NodePtr scalar_within(const std::shared_ptr<const Document>& document, std::size_t start,
                      std::size_t end) {
  const Position at{document, 1, static_cast<int>(start) + 1};
  const std::string text = document->text.substr(start, end - start);
  return std::make_shared<Node>(
      Node{.kind = Node::Kind::scalar, .at = at, .offset = start, .text = text});
}

// Splits text such as `A,B,min(C, D)` into a list. The text begins at `start` in the document.
Node split_values(const std::shared_ptr<const Document>& document, std::size_t start) {
  const std::string& text = document->text;
  Node list{.kind = Node::Kind::list};
  int depth = 0;
  for (std::size_t k = start; k <= text.size(); ++k) {
    depth += text[k] == '(' ? 1 : text[k] == ')' ? -1 : 0;
    if (k < text.size() && (text[k] != ',' || depth > 0)) continue;
    list.items.push_back(scalar_within(document, start, k));
    start = k + 1;
  }
  list.at = list.items[0]->at;
  return list.items.size() == 1 ? *list.items[0] : list;
}

// Sorts each parameter after the parameters that it uses. A name does not refer to a later
// parameter if it is `known` from outside the map, or if it is in a list of bare words, as `tile`
// is in `[naive, tile]`.
void order_params(std::vector<Axis>& params, const expr::Names& known) {
  std::map<std::string_view, std::size_t> index_by_name;
  for (std::size_t k = 0; k < params.size(); ++k) {
    for (const std::string& name : params[k].names) index_by_name.emplace(name, k);
  }
  const auto is_word = [&](const Expression* value) {
    return value->is_name() && !index_by_name.contains(value->root->name) &&
           !known.params.contains(value->root->name) &&
           !contains(expr::device_names, value->root->name);
  };
  std::vector<std::vector<std::size_t>> dependencies(params.size());
  for (std::size_t k = 0; k < params.size(); ++k) {
    const auto values = expressions_of(params[k]);
    const bool has_words = std::ranges::any_of(values, is_word);
    std::set<std::size_t> used;
    for (const Expression* value : values) {
      for (const std::string_view name : value->names()) {
        const auto found = index_by_name.find(name);
        if (found == index_by_name.end() || found->second == k) continue;
        const bool may_move_down = !known.params.contains(name) && !(has_words && value->is_name());
        if (found->second < k || may_move_down) used.insert(found->second);
      }
    }
    dependencies[k].assign(used.begin(), used.end());
  }
  const std::size_t in_order = sort_by_dependencies(params, dependencies);
  if (in_order == params.size()) return;
  throw InputError(params[in_order].at,
                   "'{}' has no value, since parameters that it uses are worked out from each "
                   "other; give one of them a number",
                   params[in_order].names[0]);
}

}  // namespace

Axis read_axis(const Entry& entry) {
  const Node& node = *entry.value;
  Axis axis{.names = {parameter_name(*entry.key)}, .at = entry.key->at, .swept = !node.is_scalar()};
  if (is_range(node)) {
    axis.range = read_range(node);
    return axis;
  }
  refuse_range_in_other_words(node);
  const auto items = items_of(&node);
  if (items.empty()) {
    throw InputError(node.at, "'{}' has an empty list; give it a value", axis.names[0]);
  }
  check_no_grouped_digits(node.items);
  if (items[0]->is_list()) {
    refuse_shape(*items[0],
                 "one value; to sweep several together, name them, as in [{bx: 32, by: 8}, {bx: "
                 "16, by: 16}]");
  }
  if (items[0]->entries.empty()) {
    for (const Node* item : items) axis.rows.push_back({parse_value(*item)});
    return axis;
  }
  check_count(items[0]->entries.size(), node.at);
  axis.names = collect(items[0]->entries, [](const Entry& e) { return parameter_name(*e.key); });
  for (const Node* item : items) axis.rows.push_back(read_row(*item, axis.names));
  return axis;
}

std::vector<Axis> read_params(const Node* node, expr::Names known) {
  std::vector<Axis> params;
  std::set<std::string> own;
  for (const Entry& entry : entries_of(node, "a map of parameters, as in {n: 2^20}")) {
    params.push_back(read_axis(entry));
    check_count(params.size(), params.back().at);
  }
  order_params(params, known);
  for (const Axis& axis : params) {
    for (std::size_t column = 0; column < axis.names.size(); ++column) {
      const std::string& name = axis.names[column];
      if (axis.range) {
        for (const Expression* end : expressions_of(axis))
          check_names(*end, expr::Use::number, known);
      }
      for (const auto& row : axis.rows) check_names(row[column], expr::Use::value, known);
      if (contains(known.buffers, name))
        throw InputError(axis.at, "'{}' already names a buffer; rename one of the two", name);
      if (!own.insert(name).second)
        throw InputError(axis.at, "'{}' already names a parameter; set it in only one place", name);
      check_count(own.size(), axis.at);
      known.params.insert(name);
    }
  }
  return params;
}

Axis read_setting(const std::string& text) {
  const auto document = clean_document(text, "--set");
  const std::string_view typed = document->text;
  const std::size_t equals = typed.find('=');
  if (equals == std::string::npos) {
    throw InputError({document, 1, 1}, "expected NAME=VALUE, as in --set n=2^20 or --set n=64,128");
  }
  const NodePtr key = scalar_within(document, 0, trim(typed.substr(0, equals)).size());
  const std::string_view value = trim(typed.substr(equals + 1));
  return read_axis({key, value.starts_with('[') || value.starts_with('{')
                             ? parse_yaml(std::string(value), "--set " + key->text)
                             : std::make_shared<Node>(split_values(document, equals + 1))});
}

std::vector<const Expression*> expressions_of(const Axis& axis) {
  if (axis.range) return {&axis.range->from, &axis.range->to, &axis.range->by};
  std::vector<const Expression*> all;
  for (const auto& row : axis.rows) {
    for (const Expression& value : row) all.push_back(&value);
  }
  return all;
}

}  // namespace gpuexp::config
