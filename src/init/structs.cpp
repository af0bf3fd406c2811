#include "init/structs.h"

#include <algorithm>

#include "core_types/element_type.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

constexpr int max_depth = 8;
constexpr std::size_t max_fields = 256;

std::int64_t next_multiple(std::int64_t size, std::int64_t unit) {
  return (size + unit - 1) / unit * unit;
}

// Returns what stands between the braces of `struct NAME {...}` or `typedef struct {...} NAME`.
std::optional<Tokens> find_members(Tokens tokens, const std::string& name) {
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (!is_any(tokens[at].text, {"struct", "class"})) continue;
    const std::size_t open = at + (tokens[at + 1] == "{" ? 1 : 2);
    const std::size_t close = closing_bracket(tokens, open);
    if (tokens[open] == "{" && close + 1 < tokens.size() &&
        (tokens[at + 1] == name || tokens[close + 1] == name))
      return tokens.subspan(open + 1, close - open - 1);
  }
  return std::nullopt;
}

// Returns the declarations of data, each without its `;`.
std::vector<Tokens> data_members(Tokens members) {
  std::vector<Tokens> found;
  for (std::size_t start = 0, at = 0; at < members.size(); at = closing_bracket(members, at) + 1) {
    const Tokens head = members.subspan(start, at - start);
    const bool is_function = index_of(head, "(") < index_of(head, "=");
    const bool is_label = members[at] == ":" && head.size() == 1;
    if (members[at] != ";" && !is_label && !(is_function && members[at] == "{")) continue;
    if (!head.empty() && !is_function && !is_label &&
        !is_any(head[0].text, {"static", "using", "typedef"}))
      found.push_back(head);
    start = closing_bracket(members, at) + 1;
  }
  return found;
}

// Appends each name of a declaration such as `float *x, y[4] = {}`. Returns false if it cannot.
bool append_declared(Tokens declaration, const SourceFile& source, int depth, StructLayout& whole) {
  std::string element;
  for (Tokens declarator : TokenList(declaration).items) {
    declarator = declarator.first(std::min(index_of(declarator, "="), index_of(declarator, "{")));
    const std::size_t end = index_of(declarator, "[");
    if (end == 0 || has_sequence(declarator, {":"})) return false;
    const Tokens before_name = declarator.first(end - 1);
    const std::string type = element + ' ' + text_of(before_name);
    if (element.empty()) element = text_of(before_name.first(index_of(before_name, "*")));
    std::size_t count = 1;
    for (std::size_t at = end; at + 2 < declarator.size() && count <= max_fields; at += 3)
      count *= declarator[at + 2] == "]"
                   ? parse_count(source.resolve(declarator[at + 1].text)).value_or(0)
                   : 0;
    const auto part = layout_of(clues_in(type, source), source, depth + 1);
    if (!part || count == 0 || whole.fields.size() + count * part->fields.size() > max_fields)
      return false;
    for (std::size_t k = 0; k < count; ++k) {
      whole.size_bytes = next_multiple(whole.size_bytes, part->align_bytes);
      for (StructField field : part->fields) {
        if (field.name.empty()) field.name = declarator[end - 1].text;
        field.at_byte += whole.size_bytes;
        whole.fields.push_back(field);
      }
      whole.size_bytes += part->size_bytes;
    }
    whole.align_bytes = std::max(whole.align_bytes, part->align_bytes);
  }
  return true;
}

}  // namespace

std::optional<StructLayout> layout_of(const TypeClues& type, const SourceFile& source, int depth) {
  if (type.pointers > 0) return StructLayout{{{"", type}}, sizeof(void*), alignof(void*)};
  StructLayout whole;
  if (const auto element = parse_element_type(type.element)) {
    const std::int64_t bytes = size_of(*element);
    for (int lane = 0; lane < type.lanes; ++lane)
      whole.fields.push_back({"", {type.element}, lane * bytes});
    return StructLayout{whole.fields, type.lanes * bytes,
                        type.lanes == 3 ? bytes : std::min<std::int64_t>(type.lanes * bytes, 16)};
  }
  const auto members =
      find_members(source.tokens, bare_name(replace_all(type.element, "struct ", "")));
  if (!members || depth > max_depth) return std::nullopt;
  for (const Tokens declaration : data_members(*members)) {
    if (!append_declared(declaration, source, depth, whole)) return std::nullopt;
  }
  std::int64_t end = 0;
  for (const StructField& field : whole.fields) {
    const std::int64_t bytes = layout_of(field.type, source)->size_bytes;
    if (field.at_byte != next_multiple(end, bytes)) return std::nullopt;
    end = field.at_byte + bytes;
  }
  whole.size_bytes = next_multiple(whole.size_bytes, whole.align_bytes);
  return whole.fields.empty() ? std::nullopt : std::optional(whole);
}

}  // namespace gpuexp::init
