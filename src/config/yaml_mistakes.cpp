#include "config/yaml_mistakes.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/utf.hpp>

#include "expr/expression.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

constexpr auto npos = std::string_view::npos;

Position position_at(const std::shared_ptr<const Document>& document, std::size_t offset) {
  const std::string_view before = std::string_view(document->text).substr(0, offset);
  return {document, static_cast<int>(std::ranges::count(before, '\n')) + 1,
          static_cast<int>(offset - (before.rfind('\n') + 1)) + 1};
}

// Returns the offset of the first invalid UTF-8 byte or control character, or npos.
std::size_t first_unreadable(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.begin(); next != text.end();) {
    const std::size_t offset = next - text.begin();
    const utf::code_point c = utf::utf_traits<char>::decode(next, text.end());
    if (c == utf::illegal || c == utf::incomplete || (c < ' ' && c != '\n' && c != '\t')) {
      return offset;
    }
  }
  return npos;
}

void check_indentation(const std::shared_ptr<const Document>& document) {
  int number = 0;
  for (const std::string_view line : split(document->text, '\n')) {
    ++number;
    const std::size_t start = line.find_first_not_of(" \t");
    const std::size_t tab = line.find('\t');
    if (start != npos && tab < start && line[start] != '#') {
      throw InputError({document, number, static_cast<int>(tab) + 1},
                       "YAML does not allow a tab as indentation; use spaces");
    }
  }
}

// yaml-cpp buffers every open bracket, at 200 bytes each, before it reports any. The limit is
// generous because this count includes brackets in quotes and comments.
void check_open_brackets(const std::shared_ptr<const Document>& document) {
  constexpr int max_open = 10'000;
  int open = 0;
  for (std::size_t k = 0; k < document->text.size(); ++k) {
    const char c = document->text[k];
    if (c == ']' || c == '}') open = std::max(open - 1, 0);
    if ((c == '[' || c == '{') && ++open > max_open) refuse_nesting(position_at(document, k));
  }
}

std::string in_quotes(std::string_view text) {
  return fmt::format("\"{}\"",
                     replace_all(replace_all(std::string(text), "\\", "\\\\"), "\"", "\\\""));
}

// Returns the value that `rest` starts with, as its writer meant it. The value ends at a comment,
// at the next key, or at a closing bracket that it did not open.
std::string_view intended_value(std::string_view rest) {
  constexpr std::size_t max_shown = 400;
  rest = rest.substr(0, std::min(rest.find('\n'), max_shown));
  rest = rest.substr(0, rest.find(" #"));
  int depth = 0;
  for (std::size_t k = 0; k < rest.size(); ++k) {
    if (rest[k] == '(' || rest[k] == '[') ++depth;
    if (rest[k] == ')' || rest[k] == ']' || rest[k] == '}') --depth;
    const std::string_view after = rest.substr(k + 1);
    const bool key_follows = rest[k] == ',' && contains(after, ':') &&
                             expr::is_identifier(trim(after.substr(0, after.find(':'))));
    if (depth < 0 || (depth == 0 && key_follows)) return trim(rest.substr(0, k));
  }
  return trim(rest);
}

std::string_view source_from(const Node& node) {
  return std::string_view(node.at.document->text).substr(node.offset);
}

std::string as_typed(const Node& first, const Node& last) {
  const std::size_t end = std::max(last.offset, first.offset) + last.text.size();
  return std::string(source_from(first).substr(0, end - first.offset));
}

bool is_plain(const Node& node) { return node.is_scalar() && !node.quoted; }

std::ptrdiff_t unclosed_count(std::string_view text, char opening, char closing) {
  return std::ranges::count(text, opening) - std::ranges::count(text, closing);
}

bool is_closed(std::string_view source) {
  const char quote = source[0];
  for (std::size_t k = 1; k < source.size(); ++k) {
    if (source.substr(k, 2) == "''" || (quote == '"' && source[k] == '\\')) {
      ++k;
    } else if (source[k] == quote) {
      return true;
    }
  }
  return false;
}

[[noreturn]] void refuse_split(const Node& first, const Node& last) {
  throw InputError(first.at, "inside brackets, YAML split this at the comma; quote it: {}",
                   in_quotes(as_typed(first, last)));
}

[[noreturn]] void refuse_unquoted(const Position& at, std::string_view value) {
  throw InputError(at, "YAML gives '?', ':', '!' and brackets a meaning of its own; quote this: {}",
                   in_quotes(value));
}

// Whether the two nodes are digits with only a comma between them, as in `1,000`.
bool are_digit_groups(const Node& first, const Node& second) {
  return is_plain(first) && is_plain(second) && !first.text.empty() &&
         second.offset == first.offset + first.text.size() + 1 && is_digit(first.text.back()) &&
         std::ranges::all_of(second.text, is_digit);
}

}  // namespace

std::shared_ptr<const Document> clean_document(std::string text, std::string name) {
  const char* if_binary =
      text.find('\0') == npos
          ? ""
          : "\nIf this is a program or a data file, pass the experiment's YAML file instead";
  if (text.size() > max_file_bytes) {
    throw InputError(
        name +
        ":1:1: the file is over the limit of 1 MiB; keep a buffer's data in a file, as in `init: "
        "{file: x.npy}`, and write a long sweep as a range, like {from: 1, to: 100, step: 1}" +
        if_binary);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  const auto document = std::make_shared<Document>(Document{std::move(name), std::move(text)});
  if (const std::size_t bad = first_unreadable(document->text); bad != npos) {
    const unsigned char byte = document->text[bad];
    document->text.resize(bad);  // keeps the bad byte out of the message's excerpt
    throw InputError(
        position_at(document, bad),
        "the file is not UTF-8 text: it has the byte 0x{:02X} here; save it as UTF-8{}", byte,
        if_binary);
  }
  check_indentation(document);
  check_open_brackets(document);
  return document;
}

void check_scalar(const Node& scalar, std::string_view tag) {
  const std::string_view source = source_from(scalar);
  const bool is_tagged = source.starts_with('!') || (tag != "?" && tag != "!");
  if (is_tagged && tag != "tag:yaml.org,2002:str") {
    throw InputError(scalar.at, "YAML takes a leading '!' for a tag; quote it: {}",
                     in_quotes(intended_value(source)));
  }
  if ((source.starts_with('"') || source.starts_with('\'')) && !is_closed(source)) {
    throw InputError(scalar.at, "this quote is never closed; add the closing one");
  }
  if (first_unreadable(scalar.text) != npos) {
    throw InputError(scalar.at,
                     "an escape here gives a control character; in double quotes, write "
                     "a backslash twice");
  }
}

void check_space_after_colon(std::string_view text, const Position& at) {
  const std::size_t colon = text.find(':');
  if (colon == npos || !expr::is_identifier(text.substr(0, colon))) return;
  const std::string_view value = text.substr(colon + 1);
  if (value.empty() || value[0] == ' ' || value[0] == ':') return;
  if (value.starts_with("\xC2\xA0")) {
    throw InputError(at, "the colon is followed by a no-break space; type a plain one");
  }
  throw InputError(at, "YAML needs a space after the colon: {}: {}", text.substr(0, colon), value);
}

void check_not_split(const std::vector<NodePtr>& items) {
  for (const auto& [opening, closing] : {std::pair{'(', ')'}, std::pair{'<', '>'}}) {
    const Node* first = nullptr;
    std::ptrdiff_t open = 0;
    for (const NodePtr& item : items) {
      if (!is_plain(*item)) continue;
      if (open <= 0) first = item.get();
      open = std::max<std::ptrdiff_t>(open, 0) + unclosed_count(item->text, opening, closing);
      // A greater-than sign, as in `[a < b, c > d]`, is never an item's last character.
      const bool closes = open == 0 && (closing == ')' || item->text.ends_with('>'));
      if (closes && first != item.get()) refuse_split(*first, *item);
    }
  }
}

void check_no_grouped_digits(const std::vector<NodePtr>& items) {
  // `[128,256,512]` is a list, and so is `[8,16, 32,64]`, since no number is written `8,16`. The
  // commas in `[1,000]` separate thousands, as some in `[16,384, 65,536]` probably do.
  std::vector<std::pair<const Node*, const Node*>> runs;
  bool all_could_be_numbers = true;
  const auto refuse = [](const auto& run) {
    throw InputError(run.first->at, expr::comma_advice(as_typed(*run.first, *run.second)));
  };
  for (std::size_t start = 0, end = 1; start < items.size(); start = end++) {
    bool has_leading_zero = false;
    for (; end < items.size() && are_digit_groups(*items[end - 1], *items[end]); ++end) {
      has_leading_zero |= items[end]->text.size() == 3 && items[end]->text[0] == '0';
      all_could_be_numbers &= items[end]->text.size() == 3 && items[start]->text.size() <= 3;
    }
    if (end - start > 1) runs.emplace_back(items[start].get(), items[end - 1].get());
    if (has_leading_zero) refuse(runs.back());
  }
  if (runs.size() > 1 && all_could_be_numbers) refuse(runs[1]);
}

void refuse_missing_value(const std::vector<NodePtr>& items, std::size_t key) {
  const auto is_bare_key = [&](std::size_t k) {
    if (k + 1 >= items.size() || !is_plain(*items[k])) return false;
    const std::string_view source = source_from(*items[k]);
    const std::size_t next = source.find_first_not_of(" \n", items[k]->text.size());
    return items[k + 1]->kind == Node::Kind::empty && next != npos && source[next] != ':';
  };
  check_space_after_colon(items[key]->text, items[key]->at);
  const std::string_view meant = intended_value(source_from(*items[key]));
  if (is_bare_key(key) && meant.find('?') < meant.find(',')) refuse_unquoted(items[key]->at, meant);
  if (key == 0 || !is_bare_key(key) || !is_plain(*items[key - 1])) {
    const char* hint = !is_bare_key(key) ? "\nIf the lines below belong to it, indent them further"
                       : items.size() == 2 ? "\nTo use a parameter, write its name without braces"
                                           : "";
    throw InputError(
        items[key]->at,
        "'{0}' has no value; write `{0}: VALUE`, with a space after the colon, or remove it{1}",
        items[key]->text, hint);
  }
  std::size_t last = key;
  while (is_bare_key(last + 2)) last += 2;
  const Node& first = *items[key - 1];
  const std::string typed = as_typed(first, *items[last]);
  if (typed.find_first_not_of("0123456789, ") == npos) {
    throw InputError(first.at, expr::comma_advice(typed));
  }
  if (typed.find_first_of("(<") != npos) refuse_split(first, *items[last]);
  throw InputError(items[key]->at,
                   "'{}' has no value; give it one after a colon, or if YAML split one value at "
                   "the comma, quote it: {}",
                   items[key]->text, in_quotes(typed));
}

void refuse_repeated_key(const Node& key, int first_line) {
  throw InputError(
      key.at,
      "duplicate key '{}': it is given twice, first on line {}; remove one\nIf both are meant, "
      "merge them under one key, or look for a missing '-' or wrong indentation",
      key.text, first_line);
}

void refuse_nesting(const Position& at) {
  throw InputError(at, "nesting is over the limit of 64 levels; look for a bracket left open");
}

void refuse_syntax(Position at, std::string_view parser_message) {
  const auto lines = split(at.document->text, '\n');
  at.line = std::min(at.line, static_cast<int>(lines.size()));
  const std::string_view line = lines[at.line - 1];
  if (line.starts_with("```")) throw InputError(at, "this is a Markdown fence; remove its line");
  if (contains(parser_message, "anchor is not defined")) {
    throw InputError(at,
                     "YAML takes a leading '*' for an alias, and no anchor above has this name; "
                     "remove the '*', or mark the value that it stands for with `&NAME`");
  }
  const bool in_brackets = contains(line, '{') || contains(parser_message, "flow");
  for (std::size_t colon = 0; (colon = line.find(": ", colon)) != npos; colon += 2) {
    const std::string_view value = intended_value(line.substr(colon + 2));
    if (value.empty() || contains("{[\"'&*", value[0])) continue;
    const bool is_choice = contains(value, '?');
    if (value[0] == '!' ||
        (in_brackets ? is_choice || contains(value, '[') : contains(value, ": "))) {
      at.column = static_cast<int>(value.data() - line.data()) + 1;
      refuse_unquoted(at, value);
    }
  }
  for (int number = std::max(at.line - 1, 1); number <= at.line; ++number) {
    const std::string_view text = trim(lines[number - 1]);
    if (text.empty()) continue;
    const int column = static_cast<int>(text.data() - lines[number - 1].data()) + 1;
    check_space_after_colon(text, {at.document, number, column});
  }
  const char* advice = contains(parser_message, "flow")
                           ? "a bracket before this is not closed, or a comma is missing"
                           : "check the indentation and the quotes, here and just above";
  throw InputError(at, "this is not valid YAML ({}); {}", parser_message, advice);
}

}  // namespace gpuexp::config
