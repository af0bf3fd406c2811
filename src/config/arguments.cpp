// Reads the items of `args`.
#include <fmt/core.h>

#include "config/reader.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

Argument read_argument(const Node& node, const Reader& reader,
                       const std::optional<Expression>& type);

Argument read_handle(const Node& node, bool is_texture, const Reader& reader) {
  const Fields fields =
      is_texture
          ? Fields(node, "a texture", {"texture", "shape", "channels", "filter"})
          : Fields(node, "a tensor map", {"tensor_map", "box", "swizzle", "shape", "strides"},
                   "{tensor_map: a, box: [64, 64]}");
  if (!is_texture) fields.require("box");
  const Node& buffer = fields.require(is_texture ? "texture" : "tensor_map");
  return {.at = node.at,
          .value = reader.expression(buffer, expr::Use::argument),
          .handle =
              Handle{is_texture, reader.numbers(fields.find("shape")),
                     reader.numbers(fields.find("strides")), reader.numbers(fields.find("box")),
                     reader.number(fields.find("swizzle")), reader.number(fields.find("channels")),
                     reader.word(fields.find("filter"), filters)}};
}

Argument read_table(const Node& node, const Reader& reader) {
  const Node& list = Fields(node, "a table of pointers", {"pointers"}).require("pointers");
  if (list.items.empty()) refuse_shape(list, "a list of buffers, as in {pointers: [a, b]}");
  Argument table{.at = node.at, .is_table = true};
  for (const NodePtr& item : list.items)
    table.fields.push_back({item->at, reader.expression(*item, expr::Use::argument)});
  return table;
}

Argument read_pointer_to(const Node& node, const Reader& reader) {
  const Node& value = Fields(node, "a pointer to a value", {"pointer_to"}).require("pointer_to");
  Argument pointee = read_argument(value, reader, std::nullopt);
  if (value.is_list() && pointee.fields.empty())
    refuse_shape(value, "a number, or a struct's fields, as in [data, {int: rows}]");
  return {.at = node.at,
          .fields = value.is_list() ? pointee.fields : std::vector{pointee},
          .is_table = true,
          .holds_values = true};
}

// Says what to write for `{key: value}`, where `key` is not a type.
std::string advice_for_type(const std::string& key, const Node& value, const Reader& reader) {
  const std::string no_names =
      "arguments have no names, so list their values in order, as in [in, out, 0.5]";
  if (contains(reader.names.buffers, key)) return "; " + no_names;
  if (value.is_list() || value.is_map())
    return "; write a struct as just the list of its fields, as in [data, {int: rows}]";
  return did_you_mean(key, element_type_names()).value_or("; write the value alone: " + no_names);
}

// Reads a value with an explicit type: `{int: rows}` or `{float2: [2, 3]}`.
Argument read_typed(const Node& node, const Reader& reader) {
  const Node& key = *node.entries[0].key;
  const Node& value = *node.entries[0].value;
  const auto vector = parse_vector_type(key.text);
  if (!vector && expr::is_identifier(key.text) && !parse_element_type(key.text) &&
      !reader.names.params.contains(key.text)) {
    throw InputError(key.at, "unknown type '{}'{}", key.text,
                     advice_for_type(key.text, value, reader));
  }
  if (!vector || reader.names.params.contains(key.text))
    return read_argument(value, reader, reader.type(&key));
  if (std::ssize(value.items) != vector->lanes) {
    if (contains(reader.names.buffers, value.text)) {
      throw InputError(key.at, "a buffer needs no cast, even for a {}*; write just `{}`", key.text,
                       value.text);
    }
    if (!value.is_list())
      refuse_shape(value, fmt::format("a list of {} numbers in square brackets", vector->lanes));
    throw InputError(value.at, "{} takes {}, but this list has {}; give one for each component",
                     key.text, counted(vector->lanes, "number"), value.items.size());
  }
  Argument lanes =
      read_argument(value, reader, expr::literal_word(name_of(vector->element), key.at));
  lanes.is_vector = true;
  return lanes;
}

Argument read_map(const Node& node, const Reader& reader, bool is_typed) {
  const auto is = [&](const char* form) {
    return !is_typed && has_key(node, form) && !reader.names.params.contains(form);
  };
  if (is("pointers")) return read_table(node, reader);
  if (is("pointer_to")) return read_pointer_to(node, reader);
  if (is("texture") || is("tensor_map") || is("box"))
    return read_handle(node, is("texture"), reader);
  if (node.entries.size() == 1 && !is_typed) return read_typed(node, reader);
  if (has_key(node, "type") && (has_key(node, "size") || has_key(node, "shape"))) {
    throw InputError(node.at,
                     "a buffer cannot be declared in `args`; move this under `buffers`, as `NAME: "
                     "{type: ...}`, and write its name here");
  }
  throw InputError(node.at,
                   "expected one type and its value, as in {int: rows}; a struct is a "
                   "list of its fields, without their names, as in [data, {int: rows}]");
}

Argument read_argument(const Node& node, const Reader& reader,
                       const std::optional<Expression>& type) {
  if (node.is_map()) return read_map(node, reader, type.has_value());
  if (node.kind == Node::Kind::empty)
    refuse_shape(node, "an argument; remove a spare comma, or the '&' before a name");
  if (!node.is_list()) return {node.at, reader.expression(node, expr::Use::argument), type};
  Argument argument{node.at};
  for (const NodePtr& item : node.items)
    argument.fields.push_back(read_argument(*item, reader, type));
  return argument;
}

}  // namespace

Argument read_arguments(const Node& node, const Reader& reader) {
  if (!node.is_list()) refuse_shape(node, "a list of arguments, as in [in, out, n]");
  return read_argument(node, reader, std::nullopt);
}

}  // namespace gpuexp::config
